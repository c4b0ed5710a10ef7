// What kernels, launches, device variables and device lambdas become in host code.
#pragma once
#include <cuda_runtime_api.h>

#include <type_traits>

namespace transpile {

// The device code of one source file, and the manifest that says how to call it.
struct Image {
    const char* manifest;
    const char* code;
    const char* prefix;  // Of its keys, where linked files share a manifest.
};

struct Stub {
    const Image* image;
    const void* address;
    const char* key;      // The kernel's entry in the manifest.
    const size_t* sizes;  // Of its parameters, and then 0.
    const void* instance;  // Another address by which it may be given a key.
};

// `kernel<<<grid, block>>>(x)` is `(configure(grid, block), kernel(x))`.
void configure(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = 0);
void launch_configured(const Stub& stub, const void* const* arguments);

bool register_image(const Image* image);
bool register_kernel(const Stub& stub);
void register_variable(const Image* image, const volatile void* shadow, size_t size, const char* name, bool managed);
// Gives a kernel a key that does not depend on how the compiler spells types.
bool name_kernel(const void* address, const char* key);

}  // namespace transpile

#ifdef TRANSPILE_IMAGE
extern "C" __attribute__((visibility("hidden"))) const transpile::Image TRANSPILE_IMAGE;

// It is in no namespace, which GCC would leave out of the names of types.
template <class Named> const char* transpile_name_of() { return __PRETTY_FUNCTION__; }

namespace transpile {

// It names the target, which a file with no kernel needs too.
static const bool image_registered __attribute__((unused)) = register_image(&TRANSPILE_IMAGE);

// The arguments of a kernel template, as types. transpile reads the instances from the names that the compiler gives these.
template <class Type, Type> struct Value;
template <int Number, class Signature, class... Arguments> struct Instance;

// A device lambda, with a type that can be named. Device code has a struct of the same captures in its place.
template <int Number, class... Arguments> struct Closure;
template <class Name, class Function> struct Lambda : Function {
    explicit Lambda(const Function& function) : Function(function) {}
};

// Source that is kept names its kernels' instances itself, since another compiler may build it.
template <int Number, class... Arguments> struct Named { static char tag; };
template <int Number, class... Arguments> char Named<Number, Arguments...>::tag;
template <int Number, class... Arguments> bool name_instance(const char* key) { return name_kernel(&Named<Number, Arguments...>::tag, key); }
template <class Type> using Pointer = Type*;

// A type with the names of its lambdas in their place.
template <class Type> struct Nameable { using Result = Type; };
template <class Type> struct Nameable<const Type> { using Result = const typename Nameable<Type>::Result; };
template <class Name, class Function> struct Nameable<Lambda<Name, Function>> : Nameable<Name> {};
template <int Number, class... Arguments> struct Nameable<Closure<Number, Arguments...>> {
    using Result = Closure<Number, typename Nameable<Arguments>::Result...>;
};
template <template <class...> class Class, class... Arguments> struct Nameable<Class<Arguments...>> {
    using Result = Class<typename Nameable<Arguments>::Result...>;
};

// GCC prints `Class<3L>` as `Class<3>`, which is another type if the parameter is `auto`. So each value is given its type.
template <class Type> struct Exact { using Result = Type; };
#ifdef __cpp_nontype_template_parameter_auto
template <class Type, Type> struct Constant;
template <template <auto...> class, class... Constants> struct OfConstants;
template <template <auto...> class Class, auto... Values> struct Exact<Class<Values...>> {
    using Result = OfConstants<Class, Constant<decltype(Values), Values>...>;
};
template <template <class...> class Class, class... Arguments> struct Exact<Class<Arguments...>> {
    using Result = Class<typename Exact<Arguments>::Result...>;
};
#endif

// A reference parameter is passed as a pointer.
template <class Type> struct Passed {
    static constexpr size_t size = sizeof(Type);
    const void* value;
    const void* bytes() const { return value; }
};

template <class Type> struct Passed<Type&> {
    static constexpr size_t size = sizeof(void*);
    const void* value;
    const void* bytes() const { return &value; }
};

// In a template, GCC keeps the `__restrict__` of a parameter's `decltype` in a function type that is made from it.
template <class Type> struct Unrestricted { using Result = Type; };
template <class Type> struct Unrestricted<Type* __restrict__> { using Result = Type*; };
template <class... Parameters> struct Unrestricted<void(Parameters...)> {
    using Result = void(typename Unrestricted<Parameters>::Result...);
};

// The body of a kernel's stub is `Kernel<...>::launch(parameters)`. Each instance registers itself before `main`.
template <int Number, class Declared, typename Unrestricted<Declared>::Result* Address, class... Arguments> struct Kernel {
    using Signature = typename Unrestricted<Declared>::Result;
    template <class> struct Of;
    template <class... Parameters> struct Of<void(Parameters...)> {
        static Stub stub() {
            static const size_t sizes[] = {Passed<Parameters>::size..., 0};
            return {&TRANSPILE_IMAGE, (const void*)Address,
                    transpile_name_of<Instance<Number, Signature, typename Exact<Arguments>::Result...>>(), sizes,
                    &Named<Number, typename Nameable<Arguments>::Result...>::tag};
        }

        static void launch(Passed<Parameters>... values) {
            const void* const arguments[] = {values.bytes()..., &registered};
            launch_configured(stub(), arguments);
        }
    };

    static const bool registered;

    template <class... Values> static void launch(Values&... values) {
        Of<Signature>::launch({(const void*)__builtin_addressof(values)}...);
    }
};

template <int Number, class Declared, typename Unrestricted<Declared>::Result* Address, class... Arguments>
const bool Kernel<Number, Declared, Address, Arguments...>::registered = register_kernel(Of<Signature>::stub());

template <class Name, class Function> Lambda<Name, Function> lambda(const Function& function) {
    return Lambda<Name, Function>(function);
}

template <class Type> using Captured = typename std::remove_reference<Type>::type;
template <class Type> using Decayed = typename std::decay<Type>::type;

// Follows the definition of a device variable, which in host code only stands for the one on the device.
struct Symbol {
    template <class Type> Symbol(const Image& image, Type& shadow, const char* name, bool managed = false) {
        register_variable(&image, __builtin_addressof(shadow), sizeof shadow, name, managed);
    }
};

}  // namespace transpile
#endif
