// The CUDA runtime API for host programs. Each call is sent over a socket to meshrun, which owns the device.
//
// runtime/host/channel.py is the server. Images embed this code, so the protocol may only be extended. Every object
// from `meshcc -c` has a copy, so that any linker can make a program. Its symbols are weak for that reason.
#define _GNU_SOURCE
#include "client.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "architectures.h"
#include "clocks.h"

enum { FIRST_PRIVATE_FILE = 200, LOST_STATUS = 70, MAX_ARGUMENT_BYTES = 32768, MAX_NESTED_LAUNCHES = 64 };
enum { POLL_NANOSECONDS = 200000 };

// A request is this header, `words` 64-bit arguments, and `bytes` more bytes.
struct request { char name[60]; uint32_t thread_id, words, bytes; };
// meshrun responds with commands. Each but RETURN is acknowledged with a 64-bit status, which is 0 for
// success. RETURN holds the result, the device's fault, the nanoseconds that the host has waited, and whether its
// clocks include that time. HAND_OVER and START_THREAD are followed by one byte that carries the descriptor of a new
// socket.
enum command_kind {
    RETURN, READ, WRITE, MAP, MAP_OVER, UNMAP, PRINT, FLUSH,
    HAND_OVER, START_THREAD, CALL_FUNCTION, PAUSE_CLOCKS, RESUME_CLOCKS
};
struct command { int64_t kind, address, size, rows, pitch; };

static int channel = -1, shared_memory = -1;
static pid_t owner;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic cudaError_t device_fault;
static __thread cudaError_t last_error;
static __thread int calling;
static __thread int thread_channel;  // the socket on which this thread sends and receives
static __thread int holds_lock;
static __thread int is_in_host_function;
static __thread uint32_t thread_id;
static _Atomic uint32_t thread_count;

static void exit_with_error(const char *reason) {
    fprintf(stderr, "meshrun: error: %s\n", reason);
    fflush(NULL);
    _exit(LOST_STATUS);
}

static int move_to_private_descriptor(int file) {
    int moved = fcntl(file, F_DUPFD_CLOEXEC, FIRST_PRIVATE_FILE);
    if (moved < 0) exit_with_error("the program has no connection to the device");
    close(file);
    return moved;
}

// Data transfer.

// Sends or receives `size` bytes. Returns the number of bytes left when it reaches inaccessible memory, or 0.
static size_t transfer_bytes(int sending, char *bytes, size_t size) {
    while (size) {
        ssize_t moved = sending ? send(thread_channel, bytes, size, MSG_NOSIGNAL) : recv(thread_channel, bytes, size, 0);
        if (moved > 0) {
            bytes += moved;
            size -= moved;
        } else if (moved < 0 && errno == EFAULT) {
            break;
        } else if (moved == 0 || errno != EINTR) {
            exit_with_error("the program has lost its connection to the device");
        }
    }
    return size;
}

static void acknowledge(int64_t status) { transfer_bytes(1, (char *)&status, sizeof status); }

// After an invalid address, the remaining bytes are padded or discarded, so that client and server stay synchronized.
static int transfer_rows(int sending, struct command command) {
    char padding[4096] = {0};
    int failed = 0;
    for (int64_t row = 0; row < command.rows; row++) {
        size_t left = transfer_bytes(sending, (char *)command.address + row * command.pitch, command.size);
        failed |= left != 0;
        while (left) {
            size_t part = left < sizeof padding ? left : sizeof padding;
            transfer_bytes(sending, padding, part);
            left -= part;
        }
    }
    return failed;
}

static int is_mapped(struct command command) {
    int64_t start = command.address & -sysconf(_SC_PAGESIZE);
    int64_t end = command.address + (command.rows - 1) * command.pitch + command.size;
    return msync((void *)start, end - start, MS_ASYNC) == 0;
}

static void print_output(size_t size) {
    char part[4096];
    while (size) {
        size_t count = size < sizeof part ? size : sizeof part;
        transfer_bytes(0, part, count);
        fwrite(part, 1, count, stdout);
        size -= count;
    }
}

static int map_memory(struct command command) {
    void *requested = (void *)command.address;
    int sharing = MAP_SHARED | (command.kind == MAP_OVER ? MAP_FIXED : 0);
    void *mapped = mmap(requested, command.size, PROT_READ | PROT_WRITE, sharing, shared_memory, command.pitch);
    if (mapped != requested && mapped != MAP_FAILED) munmap(mapped, command.size);
    return mapped != requested;
}

// Threads. runtime/host/dispatcher.py describes what they are for.

static int execute_command(struct command command);

static int receive_socket(void) {
    char byte;
    struct iovec data = {&byte, 1};
    union { struct cmsghdr header; char bytes[CMSG_SPACE(sizeof(int))]; } control;
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    ssize_t count;
    do count = recvmsg(thread_channel, &message, MSG_CMSG_CLOEXEC);
    while (count < 0 && errno == EINTR);
    if (count != 1 || !CMSG_FIRSTHDR(&message)) exit_with_error("the program cannot open another connection to the device");
    int descriptor;
    memcpy(&descriptor, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof descriptor);
    return move_to_private_descriptor(descriptor);
}

static void acquire_channel(void) {
    pthread_mutex_lock(&lock);
    holds_lock = 1;
    thread_channel = channel;
    pause_clocks();
}

static void release_channel(void) {
    resume_clocks();
    holds_lock = 0;
    pthread_mutex_unlock(&lock);
}

static void *serve_commands(void *descriptor) {
    thread_channel = (intptr_t)descriptor;
    struct command command;
    for (;;) {
        transfer_bytes(0, (char *)&command, sizeof command);
        acknowledge(execute_command(command));
    }
}

// The program's signals must go to its own threads.
static void start_thread(int descriptor) {
    pthread_t thread;
    sigset_t all_signals, previous_mask;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask);
    if (pthread_create(&thread, NULL, serve_commands, (void *)(intptr_t)descriptor)) exit_with_error("the program cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &previous_mask, NULL);
}

static void call_function(struct command command) {
    is_in_host_function = 1;
    ((void (*)(int64_t, int64_t, int64_t))command.address)(command.size, command.rows, command.pitch);
    is_in_host_function = 0;
}

static int execute_command(struct command command) {
    switch (command.kind) {
    case READ:
    case WRITE:
        if (!is_mapped(command)) return 1;
        acknowledge(0);
        return transfer_rows(command.kind == READ, command);
    case MAP:
    case MAP_OVER: return map_memory(command);
    case UNMAP: return munmap((void *)command.address, command.size);
    case PRINT: print_output(command.size); return 0;
    case FLUSH: return fflush(stdout), fflush(stderr), 0;
    case HAND_OVER: channel = receive_socket(); release_channel(); return 0;
    case START_THREAD: start_thread(receive_socket()); return 0;
    case CALL_FUNCTION: call_function(command); return 0;
    case PAUSE_CLOCKS: pause_clocks(); return 0;
    case RESUME_CLOCKS: resume_clocks(); return 0;
    default: return 1;
    }
}

// Calls.

static cudaError_t record_error(cudaError_t code) {
    if (code != cudaSuccess && code != cudaErrorNotReady) last_error = code;
    return code;
}

// Most responses arrive immediately, and waking from a blocking read takes longer than a small launch.
static void poll_briefly(void) {
    struct pollfd requested = {.fd = thread_channel, .events = POLLIN};
    int64_t deadline = read_real_nanoseconds(CLOCK_MONOTONIC) + POLL_NANOSECONDS;
    while (poll(&requested, 1, 0) == 0 && read_real_nanoseconds(CLOCK_MONOTONIC) < deadline) sched_yield();
}

static cudaError_t call(const char *name, const int64_t *words, size_t count, const void *bytes, size_t size) {
    if (getpid() != owner) {
        fprintf(stderr, "meshrun: error: %s in a forked process or a shared library is not supported\n", name);
        return record_error(cudaErrorInitializationError);
    }
    if (is_in_host_function) {
        fprintf(stderr, "meshrun: error: %s is not permitted in a host function or a stream callback\n", name);
        return record_error(cudaErrorNotPermitted);
    }
    int saved_errno = errno;
    if (!thread_id) thread_id = ++thread_count;
    struct request header = {.thread_id = thread_id, .words = count, .bytes = size};
    char message[sizeof header + 8 * count + size];
    strncpy(header.name, name, sizeof header.name - 1);
    memcpy(message, &header, sizeof header);
    memcpy(message + sizeof header, words, 8 * count);
    if (size) memcpy(message + sizeof header + 8 * count, bytes, size);

    calling = 1;
    acquire_channel();
    transfer_bytes(1, message, sizeof message);
    poll_briefly();
    struct command command;
    while (transfer_bytes(0, (char *)&command, sizeof command), command.kind != RETURN) acknowledge(execute_command(command));
    device_fault = command.size;
    if (command.rows > simulated_nanoseconds) simulated_nanoseconds = command.rows;
    clocks_are_simulated = command.pitch;
    if (holds_lock) release_channel();
    else close(thread_channel);
    calling = 0;
    errno = saved_errno;
    return record_error(command.address);
}

#define CALL(name, ...) call(name, WORDS(__VA_ARGS__), NULL, 0)
#define CALL_WITHOUT_ARGUMENTS(name) call(name, (const int64_t[]){0}, 0, NULL, 0)
#include <remote_calls.inc>

// Entry point for the parts of the runtime API that are linked only into programs which use them.
__MESH_LOCAL cudaError_t __mesh_call(const char *name, const int64_t *words, size_t count) {
    return call(name, words, count, NULL, 0);
}

// Startup and shutdown.

extern const char __mesh_runner[] __attribute__((weak));  // path of the meshrun installed with the meshcc that compiled an object
extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

// A program that another linker made is a plain executable. It re-executes itself under meshrun, which finds its
// kernels.
static void exec_under_meshrun(int count, char **words) {
    char *arguments[count + 3];
    arguments[0] = "meshrun";
    arguments[1] = (char *)getauxval(AT_EXECFN);
    arguments[2] = NULL;
    for (int index = 1; index <= count; index++) arguments[index + 1] = words[index];
    if (__mesh_runner) execv(__mesh_runner, arguments);
    execvp("meshrun", arguments);
    exit_with_error("this program needs meshrun, which is not on the PATH");
}

__MESH_LOCAL void __mesh_connect(int count, char **words) {
    int is_program = (uintptr_t)&__ehdr_start + __ehdr_start.e_phoff == getauxval(AT_PHDR);
    if (owner || !is_program) return;
    const char *files = getenv("MESHRUN_CHANNEL");
    if (!files || sscanf(files, "%d,%d", &channel, &shared_memory) != 2) exec_under_meshrun(count, words);
    unsetenv("MESHRUN_CHANNEL");
    channel = move_to_private_descriptor(channel);
    shared_memory = move_to_private_descriptor(shared_memory);
    owner = getpid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

__MESH_LOCAL void __mesh_disconnect(void) {
    is_in_host_function = 0;  // the host function has called exit, and will not return
    if (getpid() == owner && !calling) CALL("__mesh_exit", has_read_a_clock);
}

__attribute__((constructor(101))) static void connect_at_startup(int count, char **words) { __mesh_connect(count, words); }
__attribute__((destructor(101))) static void disconnect_at_exit(void) { __mesh_disconnect(); }

// Registration calls that clang emits before `main`. The "fat binary" of a translation unit is only its name.

struct fat_binary { int magic, version; const char *unit; };

static void register_symbol(const char *call_name, const char *unit, const void *address, const char *name) {
    if (!owner) return;
    char symbol[strlen(unit) + strlen(name) + 2];
    call(call_name, WORDS((int64_t)address), symbol, sprintf(symbol, "%s:%s", unit, name));
}
__MESH_LOCAL const char *__cudaRegisterFatBinary(const struct fat_binary *binary) { return binary->unit; }
__MESH_LOCAL void __cudaRegisterFatBinaryEnd(const char *unit) {}
__MESH_LOCAL void __cudaUnregisterFatBinary(const char *unit) {}
__MESH_LOCAL void __cudaRegisterFunction(const char *unit, const void *stub, const char *name) {
    register_symbol("__mesh_register_kernel", unit, stub, name);
}
__MESH_LOCAL void __cudaRegisterVar(const char *unit, const void *shadow, const char *name) {
    register_symbol("__mesh_register_variable", unit, shadow, name);
}
__MESH_LOCAL void __mesh_register_managed(const char *unit, void **result, const char *name) {
    register_symbol("__mesh_register_managed", unit, result, name);
}
__MESH_LOCAL void __cudaRegisterTexture() __attribute__((alias("__cudaRegisterVar")));
__MESH_LOCAL void __cudaRegisterSurface() __attribute__((alias("__cudaRegisterVar")));

// Each entry names a word of the program's data to which the address of a __managed__ variable must be added.
// compiler/frontend/managed_variables.py writes the table.
struct relocation { uintptr_t *word; const uintptr_t *variable_address; };
extern struct relocation __start_meshcc_relocations[] __attribute__((weak, visibility("hidden")));
extern struct relocation __stop_meshcc_relocations[] __attribute__((weak, visibility("hidden")));

// Runs after every unit has registered its variables, and once for each copy of this file in the program.
__attribute__((constructor(103))) static void apply_relocations(void) {
    for (struct relocation *entry = __start_meshcc_relocations; entry < __stop_meshcc_relocations; entry++) {
        if (entry->word) *entry->word += *entry->variable_address;
        entry->word = NULL;
    }
}

// Errors.

cudaError_t cudaPeekAtLastError(void) { return device_fault ? device_fault : last_error; }
cudaError_t cudaGetLastError(void) {
    cudaError_t code = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return code;
}

#define NAME_CASE(name, number, text) case name: return #name;
#define TEXT_CASE(name, number, text) case name: return text;
const char *cudaGetErrorName(cudaError_t code) {
    switch (code) { __MESH_ERRORS(NAME_CASE) }
    return "unrecognized error code";
}
const char *cudaGetErrorString(cudaError_t code) {
    switch (code) { __MESH_ERRORS(TEXT_CASE) }
    return "unrecognized error code";
}

// Properties.

struct machine { int64_t __pes, __multiprocessors, __clock_khz, __double_cycles, __capacity; char __name[256]; };

#define FILL_FIELD(field, name, number, value) result->field = value;
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *result, int device) {
    struct machine __machine;
    cudaError_t code = result ? CALL("__mesh_describe", (int64_t)&__machine, device) : record_error(cudaErrorInvalidValue);
    if (code) return code;
    memset(result, 0, sizeof *result);
    strcpy(result->name, __machine.__name);
    result->totalGlobalMem = __machine.__capacity;
    __MESH_PROPERTIES(FILL_FIELD)
    return cudaSuccess;
}

#define ATTRIBUTE_CASE(field, name, number, value) case number: *result = value; return cudaSuccess;
cudaError_t cudaDeviceGetAttribute(int *result, cudaDeviceAttr attribute, int device) {
    struct machine __machine;
    cudaError_t code = result ? CALL("__mesh_describe", (int64_t)&__machine, device) : record_error(cudaErrorInvalidValue);
    if (code) return code;
    switch (attribute) { __MESH_PROPERTIES(ATTRIBUTE_CASE) }
    return record_error(cudaErrorInvalidValue);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *result, const void *kernel) {
    cudaError_t code = CALL("cudaFuncGetAttributes", (int64_t)result, (int64_t)kernel);
    if (!code) set_kernel_versions(result, kernel);
    return code;
}

__MESH_LOCAL void reject_foreign_properties(void) __asm__("cudaGetDeviceProperties_v2");
__MESH_LOCAL void reject_foreign_properties(void) {
    exit_with_error("a file that calls cudaGetDeviceProperties was compiled with NVIDIA's headers, whose cudaDeviceProp is not "
            "meshcc's; compile it with meshcc, or with -I$(meshcc --print-toolkit)/include");
}
__asm__(".weak cudaGetDeviceProperties\n.set cudaGetDeviceProperties, cudaGetDeviceProperties_v2");

// Launches. An argument of one launch may make another, so configurations nest.

struct configuration { dim3 grid, block; size_t shared; cudaStream_t stream; };
static __thread struct configuration configurations[MAX_NESTED_LAUNCHES];
static __thread unsigned depth;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    configurations[depth++ % MAX_NESTED_LAUNCHES] = (struct configuration){grid, block, shared, stream};
    return 0;
}
__MESH_LOCAL int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream) {
    struct configuration top = configurations[--depth % MAX_NESTED_LAUNCHES];
    *grid = top.grid;
    *block = top.block;
    *shared = top.shared;
    *stream = top.stream;
    return 0;
}

// The parameter layout of a kernel. It is queried once and cached, so that a launch is one message.
struct signature {
    const void *kernel;
    struct signature *next;
    int64_t count;
    struct { int32_t offset, size; } parameters[];
};
static struct signature *_Atomic signatures;

static cudaError_t find_signature(const void *kernel, struct signature **result) {
    for (*result = signatures; *result; *result = (*result)->next)
        if ((*result)->kernel == kernel) return cudaSuccess;
    int64_t count;
    cudaError_t code = CALL("__mesh_count_parameters", (int64_t)&count, (int64_t)kernel);
    if (code) return code;
    struct signature *found = malloc(sizeof *found + count * sizeof *found->parameters);
    if (!found) return record_error(cudaErrorMemoryAllocation);
    code = CALL("__mesh_list_parameters", (int64_t)found->parameters, (int64_t)kernel);
    if (code) return free(found), code;
    found->kernel = kernel;
    found->count = count;
    found->next = signatures;  // a race can lose an entry, which is then queried again
    *result = signatures = found;
    return cudaSuccess;
}

static cudaError_t launch_kernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream, int cooperative) {
    struct signature *signature;
    cudaError_t code = find_signature(kernel, &signature);
    if (code) return code;
    if (signature->count && !arguments) return record_error(cudaErrorInvalidValue);
    char packed[MAX_ARGUMENT_BYTES];
    size_t end = 0;
    for (int64_t index = 0; index < signature->count; index++) {
        size_t offset = signature->parameters[index].offset, size = signature->parameters[index].size;
        memset(packed + end, 0, offset - end);
        memcpy(packed + offset, arguments[index], size);
        end = offset + size;
    }
    return call("__mesh_launch", WORDS((int64_t)kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, (int64_t)stream, cooperative), packed, end);
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
    return launch_kernel(kernel, grid, block, arguments, shared, stream, 0);
}
cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, cudaStream_t stream) {
    return launch_kernel(kernel, grid, block, arguments, shared, stream, 1);
}
