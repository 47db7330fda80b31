// Static and global variables on both sides, and the heap on the host.
#include <stdio.h>
#include <stdlib.h>

struct Noisy {
    int id;
    Noisy(int id = 7) : id(id) { printf("make %d\n", id); }
    ~Noisy() { printf("drop %d\n", id); }
};
static Noisy first(1);
int computed = atoi("40") + 2, zeroed[1000];
const char *names[] = {"north", "south"};
int *middle = zeroed + 500;
struct Entry { const char *name; int (*action)(int); };
static int twice(int v) { return 2 * v; }
static const Entry entries[] = {{"twice", twice}, {"abs", abs}};
struct Registry { static int count; };
int Registry::count = 3;
int ticket() { static int next = 10; static Noisy made_late(2); return next++; }

struct Node { int value; Node *next; };
__device__ int table[4] = {1, 2, 3, 4};
__device__ int *into_table = &table[2];
__device__ Node tail = {20, nullptr}, head = {10, &tail};
__constant__ float weights[2][2] = {{0.5f, 1.5f}, {2.5f}};
__device__ const char *greeting = "hello";
__device__ int halve(int v) { return v / 2; }
__device__ int (*chosen)(int) = halve;
const int LIMIT = 6;
static constexpr double RATIO = 0.25;

__global__ void read_them(int one) {
    static int launches;
    static const int squares[] = {0, 1, 4, 9};
    *into_table += 10;
    printf("%d %d %d %g %s %d %d %g\n", ++launches, table[2], head.next->value, weights[one][0] + weights[one][one],
           greeting, chosen(LIMIT), squares[one + 2], RATIO * one);
}

int main(int argc, char **) {
    middle[1] = 5;
    printf("%d %d %s %d %d %d\n", computed, zeroed[501], names[argc], entries[0].action(4), entries[argc].action(-4), Registry::count);
    ticket();
    printf("%d\n", ticket());
    read_them<<<1, 1>>>(argc);
    read_them<<<1, 1>>>(argc);
    cudaDeviceSynchronize();

    int *one = new int(5), *cleared = new int[argc + 3](), *listed = new int[4]{1, 2}, (*rows)[3] = new int[argc + 1][3];
    rows[1][2] = 8;
    Node *list = new Node{1, new Node{2, nullptr}};
    Noisy *single = new Noisy(3), *several = new Noisy[2];
    several[1].id = 8;
    float **jagged = new float *[2];
    jagged[1] = new float[2]{0.5f, 0.75f};
    printf("%d %d %d %d %d %d %g\n", *one, cleared[3], listed[1], listed[3], rows[1][2], list->next->value, jagged[1][1]);
    delete one, delete[] cleared, delete[] listed, delete[] rows, delete list->next, delete list;
    delete single, delete[] several, delete[] jagged[1], delete[] jagged;
    int variable[argc + 4];
    variable[4] = sizeof variable;
    printf("%d\n", variable[4]);
}
