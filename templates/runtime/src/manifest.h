// How to build and call the device code of one source file. transpile/programs/images.py writes the text.
#pragma once
#include <transpile/stubs.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace transpile {

struct Binding {
    enum Kind { VALUE, BUFFER, VARIABLE, SHARED, SHARED_SIZE, SCRATCH, STATUS } kind;
    unsigned index;     // The argument's position, or Metal's buffer or threadgroup index.
    long packed_at;     // Its byte in a buffer that it shares with other bindings, or -1.
    unsigned argument;  // The kernel's parameter, or for a variable its number.
    size_t offset;      // Of a pointer within that parameter; for scratch memory, the bytes for each block.
};

// Where a type holds pointers. `target` is the layout of what one points to, or -1 if that holds none.
struct Layout {
    struct Pointer {
        size_t offset;
        long target;
    };
    size_t size;
    std::vector<Pointer> pointers;
};

struct ParameterInfo {
    size_t size;
    long layout;
};

struct VariableInfo {
    std::string name;
    unsigned number;
    size_t size;
    long layout;
    std::string initial;  // Shorter than `size` where the rest is zero.
};

struct Message {
    std::string kind, text, arguments, place;
};

// Two pointer parameters that the port needs apart.
struct Distinct {
    long first, second;
    bool one_is_const;
};

struct KernelInfo {
    std::string name, entry;
    std::string refusal;  // Why it has no port.
    std::string deferred;  // Its name to transpile, if it is ported when it is first used.
    unsigned number = 0;
    size_t launch_bound = 0;
    bool follows_pointers = false;  // It may load an address from memory.
    bool reaches_all = false;       // Or it may make one in some other way.
    bool hides_pointers = false;    // Even from an integer, or from memory of another type.
    bool prints = false;
    bool polls = false;  // It waits for a value in memory, which the host or another stream may be the one to write.
    std::vector<ParameterInfo> parameters;
    std::vector<Binding> bindings;
    std::vector<unsigned> variables;
    std::vector<Distinct> distinct;
    // For OpenCL without addresses. transpile/core/offsets.py describes them.
    std::string plain_head, head_with_offsets;
    // For variants.cpp, and empty if it can have none.
    std::string preamble, head, new_head;
    std::vector<unsigned> written;
};

struct Manifest {
    explicit Manifest(const Image& image);

    const char* code;
    std::string source, target, options;
    unsigned architecture = 80;
    bool needs_fp64 = false, only_on_nvidia = false;
    // Where transpile keeps this program's files, and how to start it. Both may be empty.
    std::string cache, digest;
    std::vector<std::string> helper_command;
    std::string emulated, snapshot;  // What it needs to build for the emulator, and to port deferred kernels.
    std::string recipe;
    std::vector<Layout> layouts;
    std::vector<VariableInfo> variables;
    std::vector<KernelInfo> kernels;
    std::map<std::string, unsigned> kernel_by_key;
    std::map<uint32_t, Message> messages;
};

}  // namespace transpile
