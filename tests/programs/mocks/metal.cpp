// The Objective-C runtime and Metal, as far as the runtime of programs uses them and as Apple documents them.
//
// It aborts on what Metal's validation layer would, on a message to a freed object, and on an autorelease with no pool.
// A kernel is a C++ function of the test's, which runs when its command buffer is committed.
#include "metal.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#define REQUIRE(condition) ((condition) ? void() : (fprintf(stderr, "Metal would abort: %s\n", #condition), abort()))

namespace mock {

struct Size { size_t width, height, depth; };
struct Range { size_t location, length; };

struct Object {
    std::string kind, text;
    int references = 1;
    size_t number = 0;  // A pipeline's threads, or a command buffer's status.
    std::vector<char> bytes;
    uint64_t address = 0;
    Object* owner = nullptr;
    bool encoding = false, is_private = false;
    Dispatch bound;
    std::vector<std::function<void()>> commands;
};

static std::vector<Object*> objects;
static std::vector<std::vector<Object*>> pools;
static uint64_t next_address = uint64_t(1) << 60;
static Object* foreign_commands;
static bool is_lent;

static Object* make(const std::string& kind, const std::string& text = "") { return objects.emplace_back(new Object{kind, text}); }
static Object* pooled(Object* object) { return REQUIRE(!pools.empty()), pools.back().push_back(object), object; }

static Object* buffer_of(size_t size, const void* bytes = nullptr) {
    REQUIRE(size);
    Object* buffer = make("buffer");
    buffer->bytes.resize(size), buffer->address = next_address += size_t(1) << 32;
    if (bytes) memcpy(buffer->bytes.data(), bytes, size);
    return buffer;
}

size_t living_objects() {
    size_t count = 0;
    for (const Object* object : objects) count += object->references > 0;
    return count;
}

void* private_buffer(size_t size) {
    Object* buffer = buffer_of(size);
    return buffer->is_private = true, buffer;
}

void lend_commands(std::function<void(void*)>& encode) {
    if (!foreign_commands) foreign_commands = make("commands");
    is_lent = true;
    encode(foreign_commands);
    is_lent = false;
    REQUIRE(!foreign_commands->encoding && !foreign_commands->number);
}

void run_lent_commands() {
    if (!foreign_commands) return;
    for (const auto& command : foreign_commands->commands) command();
    foreign_commands->commands.clear();
}

char* Dispatch::at(uint64_t address) const {
    for (Object* buffer : resident)
        if (address - buffer->address < buffer->bytes.size()) return &buffer->bytes[address - buffer->address];
    REQUIRE(!"the address is in a buffer that was made resident");
    return nullptr;
}

static void dispatch(Object& encoder, Size grid, Size block) {
    const Object& pipeline = *static_cast<Object*>(encoder.bound.pipeline);
    encoder.bound.threads = grid.width * block.width;
    REQUIRE(block.width * block.height * block.depth <= pipeline.number);
    encoder.owner->commands.push_back([bound = encoder.bound, name = pipeline.text] { kernels().at(name)(bound); });
}

static uintptr_t answer(Object* self, const std::string& selector, va_list rest) {
    const auto number = [&] { return va_arg(rest, size_t); };
    const auto object = [&] { return va_arg(rest, Object*); };
    const auto id = [](const void* pointer) { return uintptr_t(pointer); };
    const auto is = [&](const char* kind, const char* name) { return selector == name && (!*kind || self->kind == kind); };

    if (is("", "retain")) return ++self->references, id(self);
    if (is("", "release")) return --self->references;
    if (is("", "autorelease")) return id(pooled(self));
    if (is("", "respondsToSelector:")) return true;
    if (is("class", "new")) return id(make(self->text));
    if (is("class", "stringWithUTF8String:")) return id(pooled(make("string", va_arg(rest, const char*))));
    if (is("string", "UTF8String")) return id(self->text.c_str());
    if (is("error", "localizedDescription") || is("device", "name")) return id(pooled(make("string", self->text)));
    if (is("array", "count")) return 1;
    if (is("array", "objectAtIndex:")) return id(pooled(make("device", "Mock GPU")));

    if (is("device", "newCommandQueue")) return id(make("queue"));
    if (is("device", "recommendedMaxWorkingSetSize") || is("device", "maxBufferLength")) return 1 << 30;
    if (is("device", "maxThreadgroupMemoryLength")) return 32768;
    if (is("device", "newBufferWithLength:options:")) return id(buffer_of(number()));
    if (is("device", "newBufferWithBytes:length:options:")) {
        const void* bytes = object();
        return id(buffer_of(number(), bytes));
    }
    if (is("device", "newLibraryWithSource:options:error:")) return object(), REQUIRE(object()->number == 3), id(make("library"));
    if (is("MTLCompileOptions", "setLanguageVersion:")) return REQUIRE(number() == 196610), ++self->number;
    if (is("MTLCompileOptions", "setMathMode:")) return REQUIRE(number() == 0), ++self->number;
    if (is("MTLCompileOptions", "setMathFloatingPointFunctions:")) return REQUIRE(number() == 1), ++self->number;
    if (is("library", "newFunctionWithName:")) return id(make("function", object()->text));
    if (is("MTLComputePipelineDescriptor", "setComputeFunction:")) return self->text = object()->text, 0;
    if (is("MTLComputePipelineDescriptor", "setMaxTotalThreadsPerThreadgroup:")) return self->number = number();
    if (is("device", "newComputePipelineStateWithDescriptor:options:reflection:error:")) {
        const Object* descriptor = object();
        number(), object();
        if (!kernels().count(descriptor->text)) return *va_arg(rest, Object**) = pooled(make("error", "not on this GPU")), 0;
        Object* pipeline = make("pipeline", descriptor->text);
        return pipeline->number = descriptor->number ? descriptor->number : 256, id(pipeline);
    }
    if (is("pipeline", "maxTotalThreadsPerThreadgroup") || is("commands", "status")) return self->number;
    if (is("pipeline", "threadExecutionWidth")) return 16;
    if (is("pipeline", "staticThreadgroupMemoryLength")) return 0;
    if (is("buffer", "gpuAddress")) return self->address;
    if (is("buffer", "storageMode")) return self->is_private ? 2 : 0;
    if (is("buffer", "contents")) return REQUIRE(!self->is_private), id(self->bytes.data());
    if (is("buffer", "length")) return self->bytes.size();

    if (is("queue", "commandBuffer")) return id(pooled(make("commands")));
    if (is("commands", "computeCommandEncoder") || is("commands", "blitCommandEncoder")) {
        REQUIRE(!self->encoding && !self->number && (self != foreign_commands || is_lent));
        Object* encoder = pooled(make(selector));
        return self->encoding = true, encoder->owner = self, id(encoder);
    }
    if (is("commands", "commit")) {
        REQUIRE(!self->encoding && !self->number);
        outcome = COMPLETED;
        for (const auto& command : self->commands) command();
        return self->number = outcome;
    }
    if (is("commands", "error")) return id(pooled(make("error", "page fault")));
    REQUIRE(self->owner && self->owner->encoding);
    if (is("", "endEncoding")) return self->owner->encoding = false, self->owner = nullptr, 0;
    if (is("blitCommandEncoder", "fillBuffer:range:value:")) {
        Object* buffer = object();
        const Range range = va_arg(rest, Range);
        REQUIRE((range.location | range.length) % 4 == 0 && range.location + range.length <= buffer->bytes.size());
        const char value = char(number());
        return self->owner->commands.push_back([=] { memset(&buffer->bytes[range.location], value, range.length); }), 0;
    }
    if (is("blitCommandEncoder", "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:")) {
        Object *from = object(), *to;
        const size_t from_offset = number(), to_offset = (to = object(), number()), size = number();
        REQUIRE((from_offset | to_offset | size) % 4 == 0);
        REQUIRE(from_offset + size <= from->bytes.size() && to_offset + size <= to->bytes.size());
        return self->owner->commands.push_back([=] { memcpy(&to->bytes[to_offset], &from->bytes[from_offset], size); }), 0;
    }
    REQUIRE(self->kind == "computeCommandEncoder");
    if (is("", "setComputePipelineState:")) return self->bound.pipeline = object(), 0;
    if (is("", "useResource:usage:")) return self->bound.resident.push_back(object()), 0;
    if (is("", "setThreadgroupMemoryLength:atIndex:")) return REQUIRE(number() % 16 == 0), 0;
    if (is("", "setBuffer:offset:atIndex:")) {
        Object* buffer = object();
        const size_t offset = number();
        REQUIRE(buffer && offset < buffer->bytes.size());
        return self->bound.slots[number()] = &buffer->bytes[offset], 0;
    }
    if (is("", "setBytes:length:atIndex:")) {
        const void* bytes = object();
        const size_t length = number();
        REQUIRE(length <= 4096);
        return self->bound.slots[number()] = static_cast<char*>(memcpy(malloc(length), bytes, length)), 0;
    }
    REQUIRE(selector == "dispatchThreadgroups:threadsPerThreadgroup:");
    const Size grid = va_arg(rest, Size);
    return dispatch(*self, grid, va_arg(rest, Size)), 0;
}

}  // namespace mock

using namespace mock;

extern "C" {

uintptr_t objc_msgSend(Object* self, const char* selector, ...) {
    if (!self) return 0;
    REQUIRE(self->references > 0);
    va_list rest;
    va_start(rest, selector);
    const uintptr_t result = answer(self, selector, rest);
    va_end(rest);
    return result;
}

Object* objc_getClass(const char* name) {
    static std::map<std::string, Object> classes;
    return &classes.try_emplace(name, Object{"class", name}).first->second;
}

const char* sel_registerName(const char* name) { return name; }
Object* MTLCopyAllDevices() { return make("array"); }
void* objc_autoreleasePoolPush() { return &pools.emplace_back(); }

void objc_autoreleasePoolPop(void*) {
    for (Object* object : pools.back()) REQUIRE(object->references-- > 0);
    pools.pop_back();
}

}
