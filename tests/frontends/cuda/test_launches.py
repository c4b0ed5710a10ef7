"""What the host code is found to pass to its launches."""

KERNEL = "__global__ void k(float *data, int n, float scale) {}\n"


def sites(read, text):
    return [(s.grid, s.block, s.shared_mem, s.arguments, s.buffer_bytes) for s in read(KERNEL + text).launch_sites()]


def test_values_are_followed_through_variables_fields_and_calls(read):
    text = """
        #define CHECK(call) do { if ((call) != cudaSuccess) exit(1); } while (0)
        struct Problem { int n; float *data; };
        int rows = 3;
        int blocks(int n, int size) { return (n + size - 1) / size; }
        void allocate(Problem &p) { CHECK(cudaMalloc((void **)&p.data, p.n * sizeof(float))); }
        void run(Problem *p, float scale) {
            const int sizes[] = {64, 128};
            dim3 grid, block(sizes[1]);
            grid = dim3(blocks(p->n, block.x), rows);
            grid.z += 1;
            k<<<grid, block, block.x * sizeof(float)>>>(p->data, p->n, scale);
        }
        int main() { Problem p = {1000}; allocate(p); run(&p, 0.5); }
    """
    assert sites(read, text) == [((8, 3, 2), (128, 1, 1), 512, (None, 1000, 0.5), (4000, None, None))]


def test_what_only_a_run_can_tell_is_none(read):
    text = """
        int main(int argc, char **argv) {
            int n = 10, m = 20, total = 0;
            scanf("%d", &n);
            m = atoi(argv[1]);
            for (int i = 0; i < argc; ++i) total += 1;
            k<<<dim3(n, total), dim3(m, 2), n>>>(0, n, rand());
        }
    """
    assert sites(read, text) == [((None, None, 1), (None, 2, 1), None, (None,) * 3, (None,) * 3)]


def test_a_default_gives_values_and_decides_no_branch(read):
    text = """
        int main(int argc, char **argv) {
            int version = 1, n = 64;
            if (argc > 1) { version = atoi(argv[1]); n = atoi(argv[2]); }
            switch (version) {
                case 1: k<<<n / 32, 32>>>(0, n, 1); break;
                case 2: k<<<n / 16, 16>>>(0, n, 2); break;
            }
            if (sizeof(int) == 2) k<<<1, 1>>>(0, 0, 3);
        }
    """
    assert [(grid[0], arguments[1:]) for grid, _, _, arguments, _ in sites(read, text)] == [
        (2, (64, 1.0)),
        (4, (64, 2.0)),
    ]


def test_launches_are_seen_without_main_and_among_errors(read):
    text = """#include <vector>
        void run(std::vector<float> &v, int n) { k<<<(int)ceil(100 / 16.0), dim3(16, 16)>>>(v.data(), n, 2); }"""
    ((grid, block, _, arguments, _),) = sites(read, text)
    assert (grid, block, arguments) == ((7, 1, 1), (16, 16, 1), (None, None, 2))
