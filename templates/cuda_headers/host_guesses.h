// Read only while searching host code for the template instances that it launches.

// Stands for the types that come from headers that are missing.
struct __transpile_unknown { __transpile_unknown(...); };

// Clang instantiates no function that holds an incomplete type, as these are in any other parse.
namespace std {
class string { public: string(...); };
template <class...> class vector;
template <class T, class... Rest> class vector<T, Rest...> {
public:
    vector(...);
    T *data() const;
    T &operator[](size_t) const;
    size_t size() const;
};
}

// Enough of Thrust's vectors to give the type of a pointer that is taken from one.
namespace thrust {
template <class T> struct device_ptr { device_ptr(...); T *get() const; };
template <class T> struct device_reference { device_ptr<T> operator&() const; };
template <class T> struct device_vector {
    device_vector(...);
    device_ptr<T> data() const;
    device_reference<T> operator[](size_t) const;
    size_t size() const;
};
template <class T> T *raw_pointer_cast(device_ptr<T>);
}

// PyTorch's dispatch macros run their last argument once for each type. Its own half types are left out.
namespace at { using Tensor = __transpile_unknown; }
namespace torch { using at::Tensor; }
#define AT_DISPATCH_FLOATING_TYPES(type, name, ...) \
    { using scalar_t = float; (__VA_ARGS__)(); } \
    { using scalar_t = double; (__VA_ARGS__)(); }
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF AT_DISPATCH_FLOATING_TYPES
#define AT_DISPATCH_FLOATING_TYPES_AND(extra, ...) AT_DISPATCH_FLOATING_TYPES(__VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(extra, other, ...) AT_DISPATCH_FLOATING_TYPES(__VA_ARGS__)
