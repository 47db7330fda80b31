// Molecular dynamics of a thin slab of tantalum with one atom on each PE, by the method of Santos et al. (arXiv
// 2405.07898). The embedded-atom potential is that of Finnis and Sinclair (Phil. Mag. A 50, 1984). Atoms diffuse, most
// of all at the slab's edges, so PEs periodically swap them to keep neighbors on nearby PEs. The paper's size: meshcc
// --machine wse3 -DCELLS_X=232 -DCELLS_Y=288
#include <algorithm>
#include <assert.h>
#include <mesh.h>
#include <stdio.h>
#include <vector>

#ifndef CELLS_X
#define CELLS_X 8
#endif
#ifndef CELLS_Y
#define CELLS_Y 6
#endif
#ifndef STEPS
#define STEPS 20
#endif
#ifndef RADIUS
#define RADIUS 7  // in PEs. At room temperature the swaps keep interacting atoms within this distance.
#endif
#ifndef STEPS_A_SWAP
#define STEPS_A_SWAP 20
#endif

// The 12 atoms of a column of six bcc cells start on 3 x 4 PEs. So each PE represents a point of the slab's plane.
const int WIDTH = 3 * CELLS_X, HEIGHT = 4 * CELLS_Y, ATOMS = WIDTH * HEIGHT;
const int WINDOW = (2 * RADIUS + 1) * (2 * RADIUS + 1);
const int SWAP_RADIUS = 2, SWAP_SIDE = 2 * SWAP_RADIUS + 1, SWAP_WINDOW = SWAP_SIDE * SWAP_SIDE;
const int STEPS_PER_LIST = 10, MAX_NEIGHBORS = 32;
static_assert(STEPS_A_SWAP % STEPS_PER_LIST == 0, "a swap outdates the lists of neighbours");

// In angstroms, electronvolts and picoseconds.
const float LATTICE = 3.3058f, DENSITY_CUTOFF = 4.07698f, CUTOFF = 4.2f, SKIN = 0.25f;
const float BINDING = 2.591061f, C0 = 1.2157373f, C1 = 0.0271471f, C2 = -0.121735f;
const float MASS = 180.948f * 1.036427e-4f, DT = 0.002f;
const float PITCH_X = LATTICE / 3, PITCH_Y = LATTICE / 4, FAR = 1e6f;
const float MIN_GAIN = 3;  // minimum gain of a swap, so that atoms which only vibrate are not swapped

struct Atom {
    float3 position, velocity, force;
    float energy;
    int swaps;  // the number of swaps that this atom's PE has made
};

__device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float square(float3 a) { return a.x * a.x + a.y * a.y + a.z * a.z; }
__device__ void add_scaled(float3 &to, float scale, float3 a) { to.x += scale * a.x, to.y += scale * a.y, to.z += scale * a.z; }

// Two PEs swap their atoms if that brings the atoms nearer to the PEs' points, and neither PE has a better candidate.
// The gain of a swap is the decrease in the sum of the two squared distances.
__device__ void swap_atoms(Atom &me) {
    struct { float3 position, velocity; } offers[SWAP_WINDOW], own = {me.position, me.velocity};
    for (int k = 0; k < SWAP_WINDOW; k++) offers[k].position.z = FAR;
    mesh_exchange(offers, own, SWAP_RADIUS);

    int partner = SWAP_WINDOW / 2, choices[SWAP_WINDOW];
    float best = MIN_GAIN;
    for (int k = 0; k < SWAP_WINDOW; k++) {
        if (offers[k].position.z == FAR) continue;
        float3 lead = me.position - offers[k].position;
        int dx = k % SWAP_SIDE - SWAP_RADIUS, dy = k / SWAP_SIDE - SWAP_RADIUS;
        float gain = 2 * (lead.x * dx * PITCH_X + lead.y * dy * PITCH_Y);
        if (gain > best) best = gain, partner = k;
    }
    mesh_exchange(choices, partner, SWAP_RADIUS);

    bool agreed = partner != SWAP_WINDOW / 2 && choices[partner] == SWAP_WINDOW - 1 - partner;
    if (agreed) me.position = offers[partner].position, me.velocity = offers[partner].velocity, me.swaps++;
}

__global__ void simulate(Atom *atoms, int steps) {
    Atom &global_atom = atoms[threadIdx.y * WIDTH + threadIdx.x], me = global_atom;
    float3 positions[WINDOW];
    float slopes[WINDOW], distances[MAX_NEIGHBORS], inverses[MAX_NEIGHBORS];
    int neighbors[MAX_NEIGHBORS], count = 0;
    for (int k = 0; k < WINDOW; k++) positions[k] = {0, 0, FAR};  // entries outside the block stay beyond the cutoff

    for (int step = 0; step <= steps; step++) {
        float half_step = step ? DT / (2 * MASS) : 0;  // step 0 only finds the first forces
        add_scaled(me.velocity, half_step, me.force);
        add_scaled(me.position, step ? DT : 0, me.velocity);
        if (step && step % STEPS_A_SWAP == 0) {
            __syncthreads();  // between barriers, swaps do not share link bandwidth with the per-step communication
            swap_atoms(me);
            __syncthreads();
        }
        mesh_exchange(positions, me.position, RADIUS);

        if (step % STEPS_PER_LIST == 0) {
            count = 0;
            for (int k = 0; k < WINDOW; k++)
                if (k != WINDOW / 2 && square(positions[k] - me.position) < (CUTOFF + SKIN) * (CUTOFF + SKIN)) {
                    assert(count < MAX_NEIGHBORS);
                    neighbors[count++] = k;
                }
        }

        float density = 0;
        for (int n = 0; n < count; n++) {
            float squared = square(positions[neighbors[n]] - me.position);
            inverses[n] = rsqrtf(squared), distances[n] = squared * inverses[n];
            float overlap = fminf(distances[n] - DENSITY_CUTOFF, 0);
            density += overlap * overlap;
        }
        float root = sqrtf(density), slope = -BINDING / (2 * root);  // `slope` is the derivative of the embedding energy
        mesh_exchange(slopes, slope, RADIUS);

        me.force = {0, 0, 0}, me.energy = -BINDING * root;
        for (int n = 0; n < count; n++) {
            float r = distances[n], depth = fminf(r - CUTOFF, 0), shape = C0 + r * (C1 + r * C2);
            float pull = depth * (2 * shape + depth * (C1 + 2 * C2 * r));
            pull += (slope + slopes[neighbors[n]]) * 2 * fminf(r - DENSITY_CUTOFF, 0);
            add_scaled(me.force, pull * inverses[n], positions[neighbors[n]] - me.position);
            me.energy += 0.5f * depth * depth * shape;
        }
        add_scaled(me.velocity, half_step, me.force);
    }
    global_atom = me;
}

static void make_slab(Atom *atoms) {
    auto thermal = [] { return 4 * ((float)drand48() - 0.5f); };  // about room temperature
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            int s = y % 4 * 3 + x % 3;  // 6 * sublattice + z
            float centre = s / 6 * 0.5f, i = x / 3 - CELLS_X / 2, j = y / 4 - CELLS_Y / 2;
            atoms[y * WIDTH + x] = {{LATTICE * (i + centre), LATTICE * (j + centre), LATTICE * (s % 6 + centre)},
                                    {thermal(), thermal(), thermal()}};
        }
}

// Calls `visit` for every pair within the cutoff. Uses a cell list, independently of the PE mapping.
template <class Visit> static void for_each_pair(const Atom *atoms, Visit visit) {
    const int side = std::max(CELLS_X, CELLS_Y) + 6;
    auto cell_of = [=](float3 p) { return int(p.y / CUTOFF + side / 2) * side + int(p.x / CUTOFF + side / 2); };
    std::vector<std::vector<int>> cells(side * side);
    for (int i = 0; i < ATOMS; i++) cells[cell_of(atoms[i].position)].push_back(i);
    for (int i = 0; i < ATOMS; i++)
        for (int near = 0; near < 9; near++)
            for (int j : cells[cell_of(atoms[i].position) + (near / 3 - 1) * side + near % 3 - 1]) {
                float3 a = atoms[i].position, b = atoms[j].position;
                double3 d = {b.x - a.x, b.y - a.y, b.z - a.z};
                double r = sqrt(d.x * d.x + d.y * d.y + d.z * d.z);
                if (j != i && r < CUTOFF) visit(i, j, r, d);
            }
}

static double compute_max_force_error(const Atom *atoms) {
    std::vector<double> density(ATOMS);
    std::vector<double3> force(ATOMS);
    auto overlap = [](double r) { return r < DENSITY_CUTOFF ? pow(r - DENSITY_CUTOFF, 2) : 0; };
    auto pair = [](double r) { return r < CUTOFF ? pow(r - CUTOFF, 2) * (C0 + C1 * r + C2 * r * r) : 0; };
    auto derivative = [](auto f, double x) { return (f(x + 1e-6) - f(x - 1e-6)) / 2e-6; };
    auto embedding = [](double rho) { return -BINDING * sqrt(rho); };
    for_each_pair(atoms, [&](int i, int, double r, double3) { density[i] += overlap(r); });
    for_each_pair(atoms, [&](int i, int j, double r, double3 d) {
        double slopes = derivative(embedding, density[i]) + derivative(embedding, density[j]);
        double pull = (derivative(pair, r) + slopes * derivative(overlap, r)) / r;
        force[i].x += pull * d.x, force[i].y += pull * d.y, force[i].z += pull * d.z;
    });
    double worst = 0;
    for (int i = 0; i < ATOMS; i++) {
        float3 actual = atoms[i].force;
        double error = fabs(actual.x - force[i].x) + fabs(actual.y - force[i].y) + fabs(actual.z - force[i].z);
        if (!(error <= worst)) worst = isnan(error) ? INFINITY : error;
    }
    return worst;
}

static double compute_energy_per_atom(const Atom *atoms) {
    double total = 0;
    for (const Atom *a = atoms; a < atoms + ATOMS; a++)
        total += a->energy + 0.5 * MASS * (pow(a->velocity.x, 2) + pow(a->velocity.y, 2) + pow(a->velocity.z, 2));
    return total / ATOMS;
}

static float simulated_milliseconds(Atom *atoms, int steps) {
    cudaEvent_t start, stop;
    float elapsed;
    cudaEventCreate(&start), cudaEventCreate(&stop), cudaEventRecord(start);
    simulate<<<1, dim3(WIDTH, HEIGHT)>>>(atoms, steps);
    if (cudaGetLastError() || cudaEventRecord(stop) || cudaEventSynchronize(stop)) exit(1);
    cudaEventElapsedTime(&elapsed, start, stop);
    return elapsed;
}

int main() {
    Atom *atoms;
    if (cudaMallocManaged(&atoms, ATOMS * sizeof(Atom))) return 1;
    make_slab(atoms);
    float set_up = simulated_milliseconds(atoms, 0);
    double before = compute_energy_per_atom(atoms);
    double step = (simulated_milliseconds(atoms, STEPS) - set_up) / STEPS;
    double drift = compute_energy_per_atom(atoms) - before, error = compute_max_force_error(atoms);

    int kilohertz;
    cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, 0);
    printf("%d atoms: %.0f cycles a step, %.0f steps a second\n", ATOMS, step * kilohertz, 1000 / step);
    printf("energy %.4f eV an atom, drift %.1e; worst force error %.1e eV/A\n", before, drift, error);
    int swaps = 0;
    for (int i = 0; i < ATOMS; i++) swaps += atoms[i].swaps;
    printf("%d swaps of atoms between PEs\n", swaps / 2);
    bool good = error < 1e-3 && fabs(drift) < 1e-4;
    puts(good ? "ok" : "MISMATCH");
    return !good;
}
