// Chooses how a product runs: by tiles.cu or rings.cu, with which tiles, and on which PEs.
//
// Every candidate gets a rough estimate of its cycles. The estimate is used only for selection: the launch is simulated
// like any other.
#include <math.h>

#include "cublas/handle.h"

namespace cublas {
namespace {

constexpr int tile_sides[] = {1, 2, 3, 4, 8, 16, 24, 32, 48};
constexpr int max_register_words = 16;  // words of accumulators, as in tiles.cu
constexpr int min_vector_length = 8;
constexpr int max_cell_side = 4;  // a rotation over more hops cannot overlap with arithmetic
constexpr int max_depth = 8;
constexpr long max_blocks = 1 << 27;
constexpr double store_cycles = 25;       // per result, including its index and its factors
constexpr double reduction_cycles = 100;  // to start a block's reduction

// Returns the cost multiplier for `pes` PEs. Doubling the PEs must save about 5% of the time, since they draw power and
// take longer to simulate.
double get_pe_penalty(double pes) { return sqrt(sqrt(sqrt(sqrt(pes)))); }

struct Plan {
    double cost = INFINITY;
    bool has_rings;
    int m, n;  // tile size
    dim3 grid, block;
    bool is_layered;      // used by tiles.cu
    int depth, cell_x, cell_y;  // used by rings.cu
};

class Planner {
  public:
    Planner(const Mesh &mesh, const Product &product, Types types, Batch batch)
        : mesh(mesh), m(product.m), n(product.n), k(product.k), batch(batch), in_words(get_type_size(types.in) / 4.0),
          sum_words(get_type_size(types.sums) / 4), is_vectorized(types.sums == CUDA_R_32F && types.in != CUDA_R_8I),
          fma_cycles(types.sums == CUDA_R_64F ? mesh.double_cycles : is_vectorized ? 1 : 2) {
        const double operands =
            ((double)m * k + (double)k * n) * get_type_size(types.in) + (double)m * n * get_type_size(types.out);
        const double owned_bytes = batch.count * operands / mesh.width / mesh.height;
        free_bytes = min_value(mesh.sram_bytes / 2.0, mesh.sram_bytes * 0.75 - owned_bytes);
    }

    Plan select_plan() {
        for (int tile_m : tile_sides)
            for (int tile_n : tile_sides)
                for (int x = 1; x <= mesh.width; x *= 2)
                    for (int y = 1; y <= mesh.height && (long)x * y <= max_value(k, 1); y *= 2)
                        try_tiles(tile_m, tile_n, x, y);
        if (batch.count > 1 || batch.is_listed) return chosen;
        for (int x = 1; x <= max_cell_side; x++)
            for (int y = 1; y <= max_cell_side; y++)
                for (int cells = min_value(mesh.width / x, mesh.height / y); cells >= 2; cells -= 1 + cells / 256)
                    for (int depth = 1; depth <= max_depth; depth++) try_rings(cells, x, y, depth);
        return chosen;
    }

  private:
    const Mesh &mesh;
    const int m, n, k;
    const Batch batch;
    const double in_words, sum_words;
    const bool is_vectorized;
    const double fma_cycles;
    double free_bytes;  // the bytes of SRAM available to a thread
    Plan chosen;

    void consider_plan(Plan plan, double cycles, double pes) {
        if (cycles >= chosen.cost) return;
        plan.cost = (cycles + 4 * mesh.hop_cycles * sqrt(pes)) * get_pe_penalty(pes);
        if (plan.cost < chosen.cost) chosen = plan;
    }

    // Returns the cycles to add one term to every sum of a tile in SRAM. A beat processes two halves.
    double estimate_term_cycles(int tile_m, int tile_n) const {
        if (!is_vectorized) return (fma_cycles + 3 * sum_words + 1) * tile_m * tile_n;
        return tile_n * (ceil_div(4 * tile_m * in_words, 4) + 1);
    }

    // A block has x * y layers.
    void try_tiles(int tile_m, int tile_n, int x, int y) {
        const int layers = x * y;
        const int sums = tile_m * tile_n;
        const bool in_registers = sums * sum_words <= max_register_words;
        if (tile_m > m || tile_n > n) return;
        if (in_registers ? tile_m + tile_n > min_vector_length
                         : tile_m < min_vector_length || 4 * sums * sum_words > free_bytes)
            return;
        const long across = ceil_div(m, tile_m);
        const long down = ceil_div(n, tile_n);
        dim3 block(x, y);
        dim3 grid(across, down, batch.count);
        if (layers == 1) {
            block = dim3(min_value<long>(across, mesh.square_block().x), min_value<long>(down, mesh.square_block().y));
            grid = dim3(ceil_div(across, block.x), ceil_div(down, block.y), batch.count);
        }
        const double blocks = (double)grid.x * grid.y * grid.z;
        if (blocks > max_blocks) return;

        const double loads = (tile_m + tile_n) * max_value(in_words, 1.0);
        double term = estimate_term_cycles(tile_m, tile_n) + 2 * loads + mesh.stream_setup_cycles + 10;
        if (in_registers) term = fma_cycles * sums + (in_words < 1 ? 2 : 1) * loads + 2;
        // The layers of a column of PEs share its links for A's rows, and those of a row for B's columns. A batch of
        // pointers is not replicated, so in that case every tile's loads cross the mesh.
        double traffic = 1.5 * in_words * ((down > 1) * tile_m * y + (across > 1) * tile_n * x);
        const double pes = min_value(blocks, (double)mesh.count_block_regions(block)) * block.x * block.y;
        if (batch.is_listed) traffic = loads * sqrt(pes) / 2;
        double epilogue_cycles = store_cycles * ceil_div(sums, layers);
        if (layers > 1) epilogue_cycles += reduction_cycles + 4 * sums * sum_words + 2 * mesh.hop_cycles * (x + y);
        const double waves = ceil_div(blocks, mesh.count_block_regions(block));
        const Plan plan = {.m = tile_m, .n = tile_n, .grid = grid, .block = block, .is_layered = layers > 1};
        consider_plan(plan, waves * (ceil_div(k, layers) * (term + traffic) + epilogue_cycles), pes);
    }

    // A square of cells x cells, each of x * y layers.
    void try_rings(int cells, int x, int y, int depth) {
        const int tile_m = ceil_div(m, cells);
        const int tile_n = ceil_div(n, cells);
        if (min_value(tile_m, tile_n) < min_vector_length) return;
        const double sums = (double)tile_m * tile_n;
        const double left = depth * 4 * ceil_div(4 * tile_m * in_words, 16);
        const double right = depth * tile_n * in_words;
        // SRAM holds the sums, the result words that the PE owns, and two copies of the operands.
        if (4 * (2 * sums * sum_words + 2 * (left + right)) > free_bytes) return;
        const double arithmetic = depth * estimate_term_cycles(tile_m, tile_n);
        const double on_links = left * y + right * x;
        const double step = max_value(arithmetic + left + right, on_links) + 14 * mesh.stream_setup_cycles;
        const double loading = 10.0 * depth * (tile_m + tile_n);
        const double passes = ceil_div(k, (long)cells * x * y * depth);
        const double epilogue_cycles = sums * (store_cycles / 2 + 3 * (x + y) * sum_words);
        const dim3 block(cells * x, cells * y);
        const Plan plan = {.has_rings = true, .m = tile_m, .n = tile_n, .block = block, .depth = depth, .cell_x = x,
                           .cell_y = y};
        consider_plan(plan, passes * (loading + cells * step) + epilogue_cycles, (double)block.x * block.y);
    }
};

const char *format_bool(bool value) { return value ? "true" : "false"; }

Kernel make_kernel(const Plan &plan, Types types, Batch batch) {
    const char *in = get_type_name(types.in);
    const char *out = get_type_name(types.out);
    const char *sums = get_type_name(types.sums);
    if (plan.has_rings)
        return Kernel(rings_cu, "cublas::rings<%s, %s, %s, %d, %d, %d, %d, %d>", in, out, sums, plan.m, plan.n,
                      plan.depth, plan.cell_x, plan.cell_y);
    return Kernel(tiles_cu, "cublas::tiles<%s, %s, %s, %s, %d, %d, %s>", in, out, sums, format_bool(batch.is_listed),
                  plan.m, plan.n, format_bool(plan.is_layered));
}

}  // namespace

cublasStatus_t multiply(const Mesh &mesh, cudaStream_t stream, Product product, Types types, Batch batch) {
    if (product.alpha.is_host_value(0)) product.k = 0;  // A and B may be null in this case
    product.reads_c = !product.beta.is_host_value(0);
    const Plan plan = Planner(mesh, product, types, batch).select_plan();
    if (plan.cost == INFINITY) return report_unsupported("the product is too large for one launch");
    return to_status(make_kernel(plan, types, batch).launch(plan.grid, plan.block, stream, product));
}

}  // namespace cublas
