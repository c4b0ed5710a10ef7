// Read only while searching host code for the template instances that it launches.

// Stands for a type from a header that is missing. The number tells which.
template <int> struct __transpile_unknown { __transpile_unknown(...); };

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
