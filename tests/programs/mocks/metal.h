// What a test sees of the mock in metal.cpp.
#pragma once
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace mock {

struct Object;

struct Dispatch {
    void* pipeline = nullptr;
    size_t threads = 0;
    std::map<size_t, char*> slots;
    std::vector<Object*> resident;

    char* at(uint64_t address) const;
    // The pointer whose address is the word at that position of the argument buffer.
    int* packed(size_t word) const {
        const uint64_t address = reinterpret_cast<uint64_t*>(slots.at(0))[word];
        return address ? reinterpret_cast<int*>(at(address)) : nullptr;
    }
};

// A kernel may set what becomes of its command buffer.
enum Status { SCHEDULED = 3, COMPLETED, FAILED };
inline Status outcome;

// Those that the GPU can build, by name.
std::map<std::string, std::function<void(const Dispatch&)>>& kernels();
size_t living_objects();

// Another library, such as PyTorch, with buffers that the host cannot reach and a command buffer of its own.
void* private_buffer(size_t size);
void lend_commands(std::function<void(void*)>& encode);
void run_lent_commands();

}  // namespace mock
