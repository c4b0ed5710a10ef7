// Device `printf`, `assert` and `__trap`, which ports report through a buffer. transpile/core/status.py gives its layout.
#include <cstdio>
#include <cstring>

#include "streams.h"

namespace transpile {
namespace {

struct StatusHeader {
    uint32_t capacity, claimed, failure, block[3], thread[3], unused[7];
};

constexpr size_t PRINT_BYTES = 8 << 20;

void clear_status() {
    const Memory& status = state().status;
    StatusHeader header{};
    header.capacity = uint32_t((status.size - sizeof header) / 4);
    device().write(status, 0, &header, sizeof header);
}

const Message& message_with(uint32_t id) {
    for (auto& entry : state().modules) {
        const auto found = entry.second->manifest.messages.find(id);
        if (found != entry.second->manifest.messages.end()) return found->second;
    }
    throw DeviceFault{cudaErrorIllegalAddress, "a kernel wrote outside its memory", true};
}

template <class Value> Value take(const uint32_t*& words) {
    Value value;
    memcpy(&value, words, sizeof value);
    words += sizeof value / 4;
    return value;
}

// The C library formats each conversion, as it does under CUDA.
void print(const Message& message, const uint32_t* words) {
    const char* kinds = message.arguments.c_str();
    for (const char* at = message.text.c_str(); *at;) {
        if (*at != '%' || *++at == '%') {
            putchar(*at++);
            continue;
        }
        std::string conversion = "%";
        for (; *at && strchr("-+ #0123456789.*hlLzjt", *at); ++at) {
            if (*at != '*') conversion.append(at, *at != 'L');
            else if (const int given = (++kinds, take<int>(words)); given < 0 && conversion.back() == '.') conversion.pop_back();
            else conversion += std::to_string(given);
        }
        if (!*at || !*kinds) break;
        const char* format = (conversion += *at++).c_str();
        switch (*kinds++) {
        case 'i': printf(format, take<int>(words)); break;
        case 'l': printf(format, take<long long>(words)); break;
        case 'f': printf(format, double(take<float>(words))); break;
        case 'd': printf(format, take<double>(words)); break;
        default:
            printf(format, reinterpret_cast<const char*>(words));
            words += strlen(reinterpret_cast<const char*>(words)) / 4 + 1;
        }
    }
}

void print_records(const StatusHeader& header) {
    std::vector<uint32_t> words(std::min(header.claimed, header.capacity));
    if (!words.empty()) device().read(words.data(), state().status, sizeof header, 4 * words.size());
    for (size_t at = 0; at + 1 < words.size() && words[at]; at += words[at]) print(message_with(words[at + 1]), words.data() + at + 2);
    fflush(stdout);
    if (header.claimed > header.capacity) warn("warning: kernels printed more than 8 MiB between two synchronizations, and the rest is lost");
}

std::string text_of(dim3 position) {
    return "[" + std::to_string(position.x) + "," + std::to_string(position.y) + "," + std::to_string(position.z) + "]";
}

}  // namespace

DeviceFault assertion_failure(const std::string& place, dim3 block, dim3 thread, const std::string& condition) {
    const std::string which = condition.empty() ? "an assertion" : "the assertion `" + condition + "`";
    return {cudaErrorAssert, place + ": " + which + " failed in thread " + text_of(thread) + " of block " + text_of(block)};
}

DeviceFault trap(const std::string& place, dim3 block, dim3 thread) {
    return {cudaErrorLaunchFailure, place + ": thread " + text_of(thread) + " of block " + text_of(block) + " trapped"};
}

const Memory& status_buffer(bool prints) {
    Memory& status = state().status;
    const size_t size = sizeof(StatusHeader) + (prints ? PRINT_BYTES : 0);
    if (status.size < size) {
        synchronize();
        if (status.address) device().release(status);
        if (!(status = device().allocate(size, false)).address) throw Unsupported{device().description + " has no room for printf's buffer"};
        clear_status();
    }
    state().status_pending = true;
    return status;
}

void report_status() {
    if (state().kernels_aside || !std::exchange(state().status_pending, false)) return;
    StatusHeader header;
    device().read(&header, state().status, 0, sizeof header);
    if (!header.claimed && !header.failure) return;
    print_records(header);
    clear_status();
    if (!header.failure) return;
    const Message& message = message_with(header.failure);
    const dim3 block(header.block[0], header.block[1], header.block[2]), thread(header.thread[0], header.thread[1], header.thread[2]);
    if (message.kind == "assert") throw assertion_failure(message.place, block, thread, message.text);
    throw trap(message.place, block, thread);
}

}  // namespace transpile
