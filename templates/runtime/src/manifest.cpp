// Reads a manifest: lines of a keyword and its fields, which are numbers, words, or strings with \xx escapes.
#include "manifest.h"

#include <cstdlib>
#include <cstring>

#include "device.h"

namespace transpile {
namespace {

class Fields {
public:
    explicit Fields(const char* text) : at(text) {}

    bool next_line() {
        at += strspn(at, " \r\n");
        return *at;
    }

    bool more() {
        at += strspn(at, " \r");
        return *at && *at != '\n';
    }

    std::string word() {
        std::string text;
        const bool quoted = more() && *at == '"';
        for (at += quoted; *at && (quoted ? *at != '"' : !strchr(" \r\n", *at)); ++at) {
            if (*at == '\\' && at[1] && at[2]) {
                const char digits[] = {at[1], at[2], 0};
                text += char(strtol(digits, nullptr, 16));
                at += 2;
            } else {
                text += *at;
            }
        }
        at += quoted && *at;
        return text;
    }

    long number() { return strtol(word().c_str(), nullptr, 10); }

private:
    const char* at;
};

Binding read_binding(Fields& fields) {
    static const char* const kinds[] = {"value", "buffer", "variable", "shared", "shared_size", "scratch", "status"};
    const std::string kind = fields.word();
    for (unsigned i = 0; i <= Binding::STATUS; ++i)
        if (kind == kinds[i])
            return {Binding::Kind(i), unsigned(fields.number()), fields.number(), unsigned(fields.number()), size_t(fields.number())};
    throw Unsupported{"the manifest has an unknown binding `" + kind + "`"};
}

bool read_kernel_line(const std::string& keyword, Fields& fields, Manifest& manifest) {
    KernelInfo& kernel = manifest.kernels.back();
    if (keyword == "key") manifest.kernel_by_key[fields.word()] = manifest.kernels.size() - 1;
    else if (keyword == "refused") kernel.refusal = fields.word();
    else if (keyword == "deferred") kernel.deferred = fields.word();
    else if (keyword == "entry") kernel.entry = fields.word(), kernel.number = fields.number();
    else if (keyword == "launch_bound") kernel.launch_bound = fields.number();
    else if (keyword == "follows_pointers") kernel.follows_pointers = kernel.reaches_all = true;
    else if (keyword == "reaches_all") kernel.reaches_all = true;
    else if (keyword == "hides_pointers") kernel.hides_pointers = true;
    else if (keyword == "polls") kernel.polls = true;
    else if (keyword == "prints") kernel.prints = true;
    else if (keyword == "parameter") kernel.parameters.push_back({size_t(fields.number()), fields.number()});
    else if (keyword == "distinct") kernel.distinct.push_back({long(fields.number()), long(fields.number()), fields.number() != 0});
    else if (keyword == "binding") kernel.bindings.push_back(read_binding(fields));
    else if (keyword == "reaches") kernel.variables.push_back(fields.number());
    else if (keyword == "variant") kernel.preamble = fields.word(), kernel.head = fields.word(), kernel.new_head = fields.word();
    else if (keyword == "offsets") kernel.plain_head = fields.word(), kernel.head_with_offsets = fields.word();
    else if (keyword == "writes") kernel.written.push_back(fields.number());
    else return false;
    return true;
}

}  // namespace

Manifest::Manifest(const Image& image) : code(image.code) {
    for (Fields fields(image.manifest); fields.next_line();) {
        const std::string keyword = fields.word();
        if (keyword == "//") while (fields.more()) fields.word();
        else if (keyword == "source") source = fields.word();
        else if (keyword == "recipe") recipe = fields.word();
        else if (keyword == "target") target = fields.word();
        else if (keyword == "options") options = fields.word();
        else if (keyword == "architecture") architecture = fields.number();
        else if (keyword == "needs_fp64") needs_fp64 = true;
        else if (keyword == "only_on_nvidia") only_on_nvidia = true;
        else if (keyword == "cache") cache = fields.word(), digest = fields.word();
        else if (keyword == "emulate") emulated = fields.word();
        else if (keyword == "snapshot") snapshot = fields.word();
        else if (keyword == "helper") {
            while (fields.more()) helper_command.push_back(fields.word());
        } else if (keyword == "layout") {
            layouts.push_back({size_t(fields.number()), {}});
            while (fields.more()) layouts.back().pointers.push_back({size_t(fields.number()), fields.number()});
        } else if (keyword == "variable") {
            variables.push_back({fields.word(), unsigned(variables.size()), size_t(fields.number()), fields.number(), fields.word()});
        } else if (keyword == "message") {
            const uint32_t id = fields.number();
            messages[id] = {fields.word(), fields.word(), fields.word(), fields.word()};
        } else if (keyword == "kernel") {
            kernels.emplace_back();
            kernels.back().name = fields.word();
        } else if (kernels.empty() || !read_kernel_line(keyword, fields, *this)) {
            throw Unsupported{"the manifest of " + source + " is from another version of transpile: build it again"};
        }
    }
}

}  // namespace transpile
