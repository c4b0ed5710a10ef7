"""Support code that visits every element of an array. A call for one dimension fewer is a call of another instance."""

from transpile import machine


def fill(array, value):
    if array.ndim == 0:
        array[()] = value
    else:
        for i in range(len(array)):
            if array.ndim == 1:
                array[i] = value
            else:
                fill(array[i], value)


def copy(array, values):
    for i in range(len(array)):
        if array.ndim == 1:
            array[i] = values[i]
        else:
            copy(array[i], values[i])


def contains(array, value):
    found = False
    for item in array:
        found = found or (item == value if array.ndim == 1 else contains(item, value))
    return found


def add_up(array, total):
    for item in array:
        total = machine.like(total, total + item) if array.ndim == 1 else add_up(item, total)
    return total


def multiply_up(array, total):
    for item in array:
        total = machine.like(total, total * item) if array.ndim == 1 else multiply_up(item, total)
    return total


def array_min(array, best):
    """A NaN wins."""
    for item in array:
        if array.ndim > 1:
            best = array_min(item, best)
        elif item < best or item != item:
            best = item
    return best


def array_max(array, best):
    """A NaN wins."""
    for item in array:
        if array.ndim > 1:
            best = array_max(item, best)
        elif item > best or item != item:
            best = item
    return best


def min_of_items(array, best):
    for item in array:
        if item < best:
            best = item
    return best


def max_of_items(array, best):
    for item in array:
        if item > best:
            best = item
    return best


def sum_of_items(items, total):
    for item in items:
        total = total + item
    return total


def search_sorted(array, value, is_left):
    """A NaN sorts last."""
    low, high = 0, len(array)
    while low < high:
        middle = low + ((high - low) >> 1)
        item = array[middle]
        if item < value or (value != value and item == item) or (not is_left and (item == value or value != value)):
            low = middle + 1
        else:
            high = middle
    return low
