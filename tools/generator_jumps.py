"""Prints the constants by which the device library's generators jump ahead, from the generators' recurrences."""

_WORD = 2**32 - 1
_DEGREE = 160
_MRG = (
    (4294967087, ((0, 1, 0), (0, 0, 1), (-810728, 1403580, 0))),
    (4294944443, ((0, 1, 0), (0, 0, 1), (-1370589, 0, 527612))),
)


def _characteristic_polynomial() -> int:
    """Of XORWOW's shift register, by Berlekamp and Massey's method. Bit i is the coefficient of x^i."""
    words = [1, 2, 3, 4, 5]
    for _ in range(2 * _DEGREE):
        first = words[-5] ^ words[-5] >> 2
        words.append((words[-1] ^ words[-1] << 4 ^ first ^ first << 1) & _WORD)
    current, previous, length, gap, window = 1, 1, 0, 1, 0
    for count, word in enumerate(words):
        window = window << 1 | word & 1
        if (window & current).bit_count() % 2:
            current, before = current ^ previous << gap, current
            if 2 * length <= count:
                previous, length, gap = before, count + 1 - length, 0
        gap += 1
    assert length == _DEGREE
    return int(f"{current:0{_DEGREE + 1}b}"[::-1], 2)


def xorwow_jumps(count: int) -> list[int]:
    """x^(2^k) modulo that polynomial, for each k below `count`."""
    modulus, powers = _characteristic_polynomial(), [2]
    while len(powers) < count:
        square = int("0".join(f"{powers[-1]:b}"), 2)
        while square >> _DEGREE:
            square ^= modulus << (square.bit_length() - 1 - _DEGREE)
        powers.append(square)
    return powers


def mrg_jump(doublings: int) -> list[list[int]]:
    """For each half of MRG32k3a, the matrix of 2^`doublings` steps, by rows."""
    matrices = []
    for modulus, step in _MRG:
        power = [list(row) for row in step]
        for _ in range(doublings):
            power = [[sum(row[k] * power[k][j] for k in range(3)) % modulus for j in range(3)] for row in power]
        matrices.append([entry % modulus for row in power for entry in row])
    return matrices


if __name__ == "__main__":
    rows = ["{" + ", ".join(f"{power >> 32 * i & _WORD:#010x}" for i in range(5)) + "}," for power in xorwow_jumps(131)]
    print("\n".join("    " + " ".join(rows[i : i + 2]) for i in range(0, len(rows), 2)))
    for doublings in (0, 76, 127):
        print(doublings, *mrg_jump(doublings), sep="\n")
