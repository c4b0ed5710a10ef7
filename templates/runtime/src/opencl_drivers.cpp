// Finds OpenCL's drivers as an ICD loader does. A system may have no loader, or one that misses a driver.
#include <dirent.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "opencl_api.h"

namespace transpile::cl {

#ifdef __APPLE__

static void* framework;

std::vector<Driver> installed_drivers() { return {{"/System/Library/Frameworks/OpenCL.framework/OpenCL", false}}; }

std::vector<Handle> platforms_of(const Driver& driver) {
    if (!(framework = dlopen(driver.library.c_str(), RTLD_LAZY))) return {};
    use_platform(nullptr);
    return handles_from(GetPlatformIDs);
}

void use_platform(Handle) {
#define TRANSPILE_LOAD(number, Result, name, ...) name = reinterpret_cast<decltype(name)>(dlsym(framework, "cl" #name));
    TRANSPILE_OPENCL_FUNCTIONS(TRANSPILE_LOAD)
}

#else

static bool is_icd_file(const std::string& path) { return path.size() > 4 && !path.compare(path.size() - 4, 4, ".icd"); }

static std::string first_line(const std::string& path) {
    char line[4096] = "";
    if (FILE* file = fopen(path.c_str(), "r")) {
        if (!fgets(line, sizeof line, file)) *line = 0;
        fclose(file);
    }
    return {line, strcspn(line, "\r\n")};
}

// `OCL_ICD_VENDORS` names a folder of .icd files, one such file, or a library. `OCL_ICD_FILENAMES` adds libraries.
static std::vector<std::string> driver_libraries() {
    std::vector<std::string> libraries;
    const char* chosen = getenv("OCL_ICD_VENDORS");
    const std::string place = chosen && *chosen ? chosen : "/etc/OpenCL/vendors";
    if (DIR* folder = opendir(place.c_str())) {
        while (const dirent* entry = readdir(folder))
            if (is_icd_file(entry->d_name)) libraries.push_back(first_line(place + "/" + entry->d_name));
        closedir(folder);
        std::sort(libraries.begin(), libraries.end());
    } else {
        libraries.push_back(is_icd_file(place) ? first_line(place) : place);
    }
    for (const char* names = getenv("OCL_ICD_FILENAMES"); names && *names; names += *names == ':') {
        libraries.emplace_back(names, strcspn(names, ":"));
        names += libraries.back().size();
    }
    // Containers often get NVIDIA's driver without its file.
    if (!chosen) libraries.push_back("libnvidia-opencl.so.1");
    return libraries;
}

std::vector<Driver> installed_drivers() {
    std::vector<Driver> drivers;
    for (const std::string& library : driver_libraries()) {
        const auto has = [&](const char* part) { return library.find(part) != std::string::npos; };
        if (!library.empty()) drivers.push_back({library, has("pocl") || has("oclgrind") || has("intelocl")});
    }
    std::stable_partition(drivers.begin(), drivers.end(), [](const Driver& driver) { return !driver.is_for_cpus; });
    return drivers;
}

std::vector<Handle> platforms_of(const Driver& driver) {
    static std::vector<void*> seen;  // One library may be listed under two names.
    void* library = dlopen(driver.library.c_str(), RTLD_LAZY);
    if (!library || std::count(seen.begin(), seen.end(), library)) return {};
    seen.push_back(library);
    const auto find = reinterpret_cast<void* (*)(const char*)>(dlsym(library, "clGetExtensionFunctionAddress"));
    void* list = find ? find("clIcdGetPlatformIDsKHR") : nullptr;
    return list ? handles_from(reinterpret_cast<decltype(GetPlatformIDs)>(list)) : std::vector<Handle>();
}

// Every object starts with a pointer to its driver's table.
void use_platform(Handle platform) {
    void* const* table = *static_cast<void***>(platform);
#define TRANSPILE_LOAD(number, Result, name, ...) name = reinterpret_cast<decltype(name)>(table[number]);
    TRANSPILE_OPENCL_FUNCTIONS(TRANSPILE_LOAD)
}

#endif

}  // namespace transpile::cl
