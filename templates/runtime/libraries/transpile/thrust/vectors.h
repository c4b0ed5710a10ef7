// device_vector and its kin. Elements on the device are copied as bytes.
#pragma once
#include <transpile/thrust/copy.h>

#include <initializer_list>
#include <stdexcept>
#include <vector>

namespace thrust {

template <class Type, class Allocator> class host_vector;

namespace detail {

template <class Type> struct managed_allocator {
    typedef Type value_type;
    Type* allocate(size_t count) { return (Type*)allocated(count * sizeof(Type), true); }
    void deallocate(Type* memory, size_t) { cudaFree(memory); }
};

template <class Type> struct pinned_allocator {
    typedef Type value_type;
    Type* allocate(size_t count) {
        void* memory = nullptr;
        if (cudaMallocHost(&memory, count * sizeof(Type)) != cudaSuccess) throw std::bad_alloc();
        return (Type*)memory;
    }
    void deallocate(Type* memory, size_t) { cudaFreeHost(memory); }
};

template <class Iterator> using unless_number = std::enable_if_t<!std::is_arithmetic_v<Iterator>, int>;

// `Pointer` is what its iterators are.
template <class Type, class Allocator, template <class> class Pointer> class vector_base {
    static_assert(std::is_trivially_destructible_v<Type>, "a device_vector of a type with a destructor is unsupported");

public:
    typedef Type value_type;
    typedef Allocator allocator_type;
    typedef size_t size_type;
    typedef ptrdiff_t difference_type;
    typedef Pointer<Type> pointer, iterator;
    typedef Pointer<const Type> const_pointer, const_iterator;
    typedef reference_t<iterator> reference;
    typedef reference_t<const_iterator> const_reference;
    typedef thrust::reverse_iterator<iterator> reverse_iterator;
    typedef thrust::reverse_iterator<const_iterator> const_reverse_iterator;

    vector_base() {}
    explicit vector_base(const Allocator& allocator) : allocator(allocator) {}
    explicit vector_base(size_t count) { resize(count); }
    vector_base(size_t count, const Type& value, const Allocator& allocator = Allocator()) : allocator(allocator) { resize(count, value); }
    template <class In, unless_number<In> = 0> vector_base(In first, In last) { assign(first, last); }
    vector_base(std::initializer_list<Type> values) : vector_base(values.begin(), values.end()) {}
    vector_base(const vector_base& other) : allocator(other.allocator) { assign(other.begin(), other.end()); }
    vector_base(vector_base&& other) noexcept : allocator(other.allocator) { swap(other); }
    template <class Other, class Its, template <class> class Way>
    vector_base(const vector_base<Other, Its, Way>& other) : vector_base(other.begin(), other.end()) {}
    template <class Other, class Its> vector_base(const std::vector<Other, Its>& other) : vector_base(other.begin(), other.end()) {}
    ~vector_base() { release(); }

    vector_base& operator=(const vector_base& other) { return assigned(other); }
    vector_base& operator=(vector_base&& other) noexcept {
        swap(other);
        other.clear();
        return *this;
    }
    vector_base& operator=(std::initializer_list<Type> values) { return assigned(values); }
    template <class Other, class Its, template <class> class Way> vector_base& operator=(const vector_base<Other, Its, Way>& other) { return assigned(other); }
    template <class Other, class Its> vector_base& operator=(const std::vector<Other, Its>& other) { return assigned(other); }

    size_t size() const { return length; }
    size_t capacity() const { return room; }
    size_t max_size() const { return (size_t)-1 / sizeof(Type); }
    bool empty() const { return length == 0; }
    Allocator get_allocator() const { return allocator; }

    pointer data() { return pointer(elements); }
    const_pointer data() const { return const_pointer(elements); }
    iterator begin() { return data(); }
    iterator end() { return data() + length; }
    const_iterator begin() const { return data(); }
    const_iterator end() const { return data() + length; }
    const_iterator cbegin() const { return begin(); }
    const_iterator cend() const { return end(); }
    reverse_iterator rbegin() { return reverse_iterator(end()); }
    reverse_iterator rend() { return reverse_iterator(begin()); }
    const_reverse_iterator rbegin() const { return const_reverse_iterator(end()); }
    const_reverse_iterator rend() const { return const_reverse_iterator(begin()); }
    const_reverse_iterator crbegin() const { return rbegin(); }
    const_reverse_iterator crend() const { return rend(); }
    reference operator[](size_t index) { return data()[index]; }
    const_reference operator[](size_t index) const { return data()[index]; }
    reference front() { return data()[0]; }
    const_reference front() const { return data()[0]; }
    reference back() { return data()[length - 1]; }
    const_reference back() const { return data()[length - 1]; }

    void reserve(size_t count) {
        if (count > room) move_to(count);
    }
    void shrink_to_fit() { move_to(length); }
    void clear() { length = 0; }
    void resize(size_t count, const Type& value = Type()) {
        if (count > length) insert(end(), count - length, value);
        length = count;
    }
    void assign(size_t count, const Type& value) {
        clear();
        resize(count, value);
    }
    template <class In, unless_number<In> = 0> void assign(In first, In last) {
        clear();
        insert(end(), first, last);
    }
    void push_back(Type value) { insert(end(), value); }
    void pop_back() { --length; }
    iterator insert(iterator place, Type value) {
        place = opened(place, 1);
        *place = value;
        return place;
    }
    // One element is written, and then doubled. That takes no kernel, so a file that only holds vectors has none.
    void insert(iterator place, size_t count, Type value) {
        if (count == 0) return;
        place = opened(place, count);
        Type* first = raw_pointer_cast(place);
        const char* bytes = (const char*)&value;
        if (is_on_device && std::all_of(bytes, bytes + sizeof(Type), [&](char byte) { return byte == bytes[0]; })) {
            check(cudaMemset(first, bytes[0], count * sizeof(Type)));
            check(cudaStreamSynchronize(0));
        } else {
            *place = value;
            for (size_t done = 1; done < count; done *= 2) move(first + done, first, done < count - done ? done : count - done);
        }
    }
    template <class In, unless_number<In> = 0> void insert(iterator place, In first, In last) {
        thrust::copy(first, last, opened(place, std::distance(first, last)));
    }
    iterator erase(iterator place) { return erase(place, place + 1); }
    iterator erase(iterator first, iterator last) {
        vector_base tail(last, end());
        length = thrust::copy(tail.begin(), tail.end(), first) - begin();
        return first;
    }
    void swap(vector_base& other) {
        std::swap(elements, other.elements);
        std::swap(length, other.length);
        std::swap(room, other.room);
    }

private:
    static constexpr bool is_on_device = !std::is_pointer_v<pointer>;
    Allocator allocator;
    Type* elements = nullptr;
    size_t length = 0, room = 0;

    template <class Other> vector_base& assigned(const Other& other) {
        if ((const void*)&other != this) assign(other.begin(), other.end());
        return *this;
    }
    static void move(Type* to, const Type* from, size_t count) {
        if (is_on_device) copy_bytes(to, from, count * sizeof(Type));
        else if (count > 0) memcpy((void*)to, from, count * sizeof(Type));
    }
    void release() {
        if (elements) allocator.deallocate(decltype(allocator.allocate(1))(elements), room);
    }
    // To new memory, with a gap of `count` elements at `place`.
    void move_to(size_t new_room, size_t place = 0, size_t count = 0) {
        Type* moved = new_room ? raw_pointer_cast(allocator.allocate(new_room)) : nullptr;
        move(moved, elements, place);
        move(moved + place + count, elements + place, length - place);
        release();
        elements = moved;
        room = new_room;
    }
    iterator opened(iterator place, size_t count) {
        size_t index = place - begin(), needed = length + count;
        if (needed > room) move_to(needed > 2 * length ? needed : 2 * length, index, count);
        else if (index < length) move_to(room, index, count);
        length = needed;
        return begin() + index;
    }
};

template <class Type> using host_pointer = Type*;

// The standard library's vector of bool is no array.
template <class Type, class Allocator>
using host_storage = std::conditional_t<std::is_same_v<Type, bool>, vector_base<bool, Allocator, host_pointer>, std::vector<Type, Allocator>>;

template <class Left, class Right> bool have_same_elements(const Left& a, const Right& b) {
    typedef host_vector<typename Left::value_type, std::allocator<typename Left::value_type>> Copy;
    Copy left(a.begin(), a.end()), right(b.begin(), b.end());
    return left.size() == right.size() && thrust::equal(seq, left.begin(), left.end(), right.begin());
}

template <class Type, class Allocator, template <class> class Pointer, class Other>
bool operator==(const vector_base<Type, Allocator, Pointer>& a, const Other& b) { return have_same_elements(a, b); }

template <class Type, class Allocator, template <class> class Pointer, class Other>
bool operator!=(const vector_base<Type, Allocator, Pointer>& a, const Other& b) { return !have_same_elements(a, b); }

template <class Type, class Its, class Allocator, template <class> class Pointer>
bool operator==(const std::vector<Type, Its>& a, const vector_base<Type, Allocator, Pointer>& b) { return have_same_elements(a, b); }

template <class Type, class Its, class Allocator, template <class> class Pointer>
bool operator!=(const std::vector<Type, Its>& a, const vector_base<Type, Allocator, Pointer>& b) { return !have_same_elements(a, b); }

}

template <class Type, class Allocator = device_allocator<Type>> class device_vector : public detail::vector_base<Type, Allocator, device_ptr> {
    typedef detail::vector_base<Type, Allocator, device_ptr> base;

public:
    using base::base;
    using base::operator=;
    device_vector() {}
};

template <class Type> using universal_vector = detail::vector_base<Type, detail::managed_allocator<Type>, universal_ptr>;
template <class Type> using universal_host_pinned_vector = detail::vector_base<Type, detail::pinned_allocator<Type>, universal_ptr>;

namespace cuda {
template <class Type> using vector = device_vector<Type>;
template <class Type> using pointer = device_ptr<Type>;
template <class Type> pointer<Type> malloc(size_t count) { return device_malloc<Type>(count); }
inline void free(pointer<void> memory) { device_free(memory); }
}

template <class Type, class Allocator = std::allocator<Type>> class host_vector : public detail::host_storage<Type, Allocator> {
    typedef detail::host_storage<Type, Allocator> base;

public:
    using base::assign;
    host_vector() {}
    explicit host_vector(size_t count) : base(count) {}
    host_vector(size_t count, const Type& value) : base(count, value) {}
    host_vector(std::initializer_list<Type> values) : base(values) {}
    template <class In, detail::unless_number<In> = 0> host_vector(In first, In last) { assign(first, last); }
    template <class Other, class Its> host_vector(const std::vector<Other, Its>& other) { assign(other.begin(), other.end()); }
    template <class Other, class Its, template <class> class Way> host_vector(const detail::vector_base<Other, Its, Way>& other) {
        assign(other.begin(), other.end());
    }
    // It keeps its memory, which programs hold pointers into.
    template <class Other, class Its, template <class> class Way> host_vector& operator=(const detail::vector_base<Other, Its, Way>& other) {
        assign(other.begin(), other.end());
        return *this;
    }

    template <class In, detail::unless_number<In> = 0> void assign(In first, In last) {
        if constexpr (detail::side_of<In> == detail::device_side && std::is_default_constructible_v<Type>) {
            this->resize(last - first);
            thrust::copy(first, last, this->data());
        } else {
            base::assign(first, last);
        }
    }
};

template <class Type> device_ptr<Type> device_new(device_ptr<void> memory, const Type& value, size_t count = 1) {
    static_assert(std::is_trivially_destructible_v<Type>, "device_new of a type with a destructor is unsupported");
    thrust::fill_n(device_ptr<Type>(memory.get()), count, value);
    return device_ptr<Type>(memory.get());
}

template <class Type> device_ptr<Type> device_new(device_ptr<void> memory, size_t count = 1) { return device_new(memory, Type(), count); }
template <class Type> device_ptr<Type> device_new(size_t count = 1) { return device_new(device_malloc<Type>(count), Type(), count); }
template <class Type> void device_delete(device_ptr<Type> pointer, size_t = 1) { device_free(pointer); }

template <class Type, class Allocator> void swap(device_vector<Type, Allocator>& a, device_vector<Type, Allocator>& b) { a.swap(b); }
template <class Type> void swap(universal_vector<Type>& a, universal_vector<Type>& b) { a.swap(b); }
template <class Type, class Allocator> void swap(host_vector<Type, Allocator>& a, host_vector<Type, Allocator>& b) { a.swap(b); }

}
