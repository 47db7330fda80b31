// The shallow-water equations on a periodic grid, by the Lax-Friedrichs scheme, with a tile of cells on each PE. One
// kernel runs all the steps. Halos pass within a block on channels, and between blocks through global memory. The first
// argument names the image of the final depth (default: shallow_water.pgm).
#include <mesh.h>
#include <stdio.h>
#include <vector>

#ifndef WIDTH  // in PEs
#define WIDTH 16
#endif
#ifndef HEIGHT
#define HEIGHT WIDTH
#endif
#ifndef BLOCK  // the side of a block in PEs; 0 selects a single block
#define BLOCK 8
#endif
#ifndef TILE
#define TILE 4
#endif
#ifndef STEPS
#define STEPS 20
#endif

const int BLOCK_X = BLOCK ? BLOCK : WIDTH, BLOCK_Y = BLOCK ? BLOCK : HEIGHT, NX = WIDTH * TILE, NY = HEIGHT * TILE;
static_assert(WIDTH % BLOCK_X == 0 && HEIGHT % BLOCK_Y == 0, "BLOCK must divide WIDTH and HEIGHT");
const bool ONE_BLOCK = BLOCK_X == WIDTH && BLOCK_Y == HEIGHT;
const float GRAVITY = 9.81f, RATIO = 0.1f;  // RATIO is the time step divided by the cell size

struct Cell { float depth, east, south; };  // `east` and `south` are momentum components
struct Edge { Cell cells[TILE]; };

// Returns the flux across the face from cell `a` to cell `b`.
__device__ Cell flux(Cell a, Cell b, float flow_a, float flow_b, bool eastward) {
    float u = flow_a / a.depth, v = flow_b / b.depth, pressure = GRAVITY / 2 * (a.depth * a.depth + b.depth * b.depth);
    return {RATIO / 2 * (flow_a + flow_b) - (b.depth - a.depth) / 4,
            RATIO / 2 * (a.east * u + b.east * v + pressure * eastward) - (b.east - a.east) / 4,
            RATIO / 2 * (a.south * u + b.south * v + pressure * !eastward) - (b.south - a.south) / 4};
}

__device__ void flow(Cell &from, Cell &to, Cell amount) {
    from.depth -= amount.depth, from.east -= amount.east, from.south -= amount.south;
    to.depth += amount.depth, to.east += amount.east, to.south += amount.south;
}

// Each PE has a double-buffered mailbox for each side, so one barrier per step separates reads from writes.
__global__ void evolve(Cell *grid, Edge (*mailboxes)[2][4], int steps, long long *cycles) {
    const int x = blockIdx.x * BLOCK_X + threadIdx.x, y = blockIdx.y * BLOCK_Y + threadIdx.y;
    const bool outer[4] = {threadIdx.y == 0, threadIdx.y == BLOCK_Y - 1, threadIdx.x == BLOCK_X - 1, threadIdx.x == 0};
    const int dx[4] = {0, 0, 1, -1}, dy[4] = {-1, 1, 0, 0};  // indexed by MESH_NORTH, MESH_SOUTH, MESH_EAST and MESH_WEST
    Cell old[TILE + 2][TILE + 2], now[TILE + 2][TILE + 2] = {};
    for (int i = 0; i < TILE; i++)
        for (int j = 0; j < TILE; j++) now[i + 1][j + 1] = grid[(y * TILE + i) * NX + x * TILE + j];

    long long start = clock64();
    for (int step = 0; step < steps; step++) {
        Edge outgoing[4], incoming[4];
        for (int k = 0; k < TILE; k++) {
            outgoing[MESH_NORTH].cells[k] = now[1][k + 1], outgoing[MESH_SOUTH].cells[k] = now[TILE][k + 1];
            outgoing[MESH_WEST].cells[k] = now[k + 1][1], outgoing[MESH_EAST].cells[k] = now[k + 1][TILE];
        }
        for (int side = 0; side < 4; side++) mesh_rotate_n(&incoming[side], &outgoing[side ^ 1], 1, dx[side], dy[side]);
        if (!ONE_BLOCK) {
            for (int side = 0; side < 4; side++)
                if (outer[side]) mailboxes[y * WIDTH + x][step % 2][side] = outgoing[side];
            mesh_grid_sync();
            for (int side = 0; side < 4; side++) {
                int neighbor = (y + dy[side] + HEIGHT) % HEIGHT * WIDTH + (x + dx[side] + WIDTH) % WIDTH;
                if (outer[side]) incoming[side] = mailboxes[neighbor][step % 2][side ^ 1];
            }
        }

        memcpy(old, now, sizeof old);
        for (int k = 0; k < TILE; k++) {
            old[0][k + 1] = incoming[MESH_NORTH].cells[k], old[TILE + 1][k + 1] = incoming[MESH_SOUTH].cells[k];
            old[k + 1][0] = incoming[MESH_WEST].cells[k], old[k + 1][TILE + 1] = incoming[MESH_EAST].cells[k];
        }
        for (int i = 1; i <= TILE; i++)
            for (int k = 0; k <= TILE; k++) {
                Cell west = old[i][k], east = old[i][k + 1], north = old[k][i], south = old[k + 1][i];
                flow(now[i][k], now[i][k + 1], flux(west, east, west.east, east.east, true));
                flow(now[k][i], now[k + 1][i], flux(north, south, north.south, south.south, false));
            }
    }
    if (x == 0 && y == 0) *cycles = clock64() - start;
    for (int i = 0; i < TILE; i++)
        for (int j = 0; j < TILE; j++) grid[(y * TILE + i) * NX + x * TILE + j] = now[i + 1][j + 1];
}

// Reference step: the mean of four neighbors, minus the central differences of the fluxes.
static std::vector<Cell> host_step(const std::vector<Cell> &grid) {
    std::vector<Cell> next(grid.size());
    auto along = [](double m, double h) { return m * m / h + GRAVITY * h * h / 2; };
    auto across = [](Cell c) { return (double)c.east * c.south / c.depth; };
    for (int y = 0; y < NY; y++)
        for (int x = 0; x < NX; x++) {
            Cell w = grid[y * NX + (x + NX - 1) % NX], e = grid[y * NX + (x + 1) % NX];
            Cell n = grid[(y + NY - 1) % NY * NX + x], s = grid[(y + 1) % NY * NX + x], &c = next[y * NX + x];
            c.depth = (w.depth + e.depth + n.depth + s.depth) / 4 - RATIO / 2 * (e.east - w.east + s.south - n.south);
            c.east = (w.east + e.east + n.east + s.east) / 4 -
                     RATIO / 2 * (along(e.east, e.depth) - along(w.east, w.depth) + across(s) - across(n));
            c.south = (w.south + e.south + n.south + s.south) / 4 -
                      RATIO / 2 * (across(e) - across(w) + along(s.south, s.depth) - along(n.south, n.depth));
        }
    return next;
}

static bool write_picture(const char *name, const Cell *grid) {
    FILE *file = fopen(name, "wb");
    if (!file) return perror(name), false;
    fprintf(file, "P5 %d %d 255\n", NX, NY);
    for (int i = 0; i < NX * NY; i++) fputc(fminf(fmaxf(128 + 600 * (grid[i].depth - 1), 0), 255), file);
    return fclose(file) == 0;
}

int main(int argc, char **argv) {
    Cell *grid;
    Edge(*mailboxes)[2][4];
    long long *cycles;
    if (cudaMallocManaged(&grid, sizeof(Cell) * NX * NY) || cudaMallocManaged(&cycles, sizeof *cycles)) return 1;
    if (cudaMalloc(&mailboxes, ONE_BLOCK ? 0 : sizeof *mailboxes * WIDTH * HEIGHT)) return 1;
    for (int y = 0; y < NY; y++)
        for (int x = 0; x < NX; x++) {  // a drop on a current, near one corner so that it wraps around
            float distance = hypotf(remainderf(x - 5, NX), remainderf(y - 9, NY)) / (NX / 10.0f);
            grid[y * NX + x] = {1 + 0.5f * expf(-distance * distance), 0.2f, -0.1f};
        }
    std::vector<Cell> expected(grid, grid + NX * NY);
    double before = 0, after = 0, error = 0;
    for (Cell cell : expected) before += cell.depth;

    evolve<<<dim3(WIDTH / BLOCK_X, HEIGHT / BLOCK_Y), dim3(BLOCK_X, BLOCK_Y)>>>(grid, mailboxes, STEPS, cycles);
    if (cudaGetLastError() || cudaDeviceSynchronize()) return 1;
    for (int k = 0; k < STEPS; k++) expected = host_step(expected);
    for (int i = 0; i < NX * NY; i++) {
        after += grid[i].depth;
        error = fmax(error, fabs(grid[i].depth - expected[i].depth) + fabs(grid[i].east - expected[i].east) + fabs(grid[i].south - expected[i].south));
    }

    printf("%d x %d cells, blocks of %d x %d PEs: %.0f cycles a step\n", NX, NY, BLOCK_X, BLOCK_Y, (double)*cycles / STEPS);
    printf("mass changed by %.1e of itself; worst error %.1e\n", after / before - 1, error);
    bool good = error < 1e-4 && fabs(after / before - 1) < 1e-6;
    puts(good ? "ok" : "MISMATCH");
    return !(write_picture(argc > 1 ? argv[1] : "shallow_water.pgm", grid) && good);
}
