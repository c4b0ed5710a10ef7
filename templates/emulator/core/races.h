// Finds data races, and reads of shared memory that nothing has written, by remembering who last used each word.
#pragma once
#include "scheduler.h"

namespace core {

// A race in which one of the two only reads.
constexpr const char* READ_RACE = "read race";

struct Cell {
    Use write, first_read, last_read;
    unsigned initialized_bytes;  // By the block that wrote last.
};

constexpr emu_u64 CELLS_PER_PAGE = 128, MAX_PAGES = (512 << 20) / (CELLS_PER_PAGE * sizeof(Cell));
static emu_u64 page_count;

// Threads that all store the same value do no harm, and the value is known only once the store has been made.
static struct {
    const char* word;
    unsigned before;
    Finding finding;
} overwrite;

[[gnu::cold, gnu::noinline]] static void settle_overwrite() {
    const Finding& race = overwrite.finding;
    if (__builtin_memcmp(overwrite.word, &overwrite.before, 4)) {
        Finding* reported = report(race.kind, race.text, race.site, race.region, race.offset);
        *reported = race;
    }
    overwrite.word = nullptr;
}

static emu_u64 pages_in(const Region& region) { return region.size / 4 / CELLS_PER_PAGE + 1; }

static inline Cell* known_cell(const Region& region, emu_u64 word) {
    Cell* page = region.pages ? region.pages[word / CELLS_PER_PAGE] : nullptr;
    return page ? page + word % CELLS_PER_PAGE : nullptr;
}

// Null once the memory set aside for this is used up.
static inline Cell* cell_of(Region& region, emu_u64 word) {
    if (!region.pages && !(region.pages = (Cell**)calloc(pages_in(region), sizeof(Cell*)))) return nullptr;
    Cell*& page = region.pages[word / CELLS_PER_PAGE];
    if (!page && page_count < MAX_PAGES) ++page_count, page = (Cell*)calloc(CELLS_PER_PAGE, sizeof(Cell));
    return known_cell(region, word);
}

static void forget_uses(Region& region) {
    for (emu_u64 i = 0; region.pages && i < pages_in(region); ++i) free(region.pages[i]);
    free(region.pages);
}

static inline bool races(const Use& earlier, const Use& use, bool shared) {
    if (!(earlier.bytes & use.bytes) || is_ordered(earlier, use, shared)) return false;
    // Two volatile stores are allowed, but which of them lasts is as much a matter of chance.
    const bool are_stores = earlier.mode & use.mode & WRITES && !((earlier.mode | use.mode) & ATOMIC);
    if (earlier.mode & (ATOMIC | VOLATILE) && use.mode & (ATOMIC | VOLATILE) && !are_stores) return false;
    return !((earlier.mode | use.mode) & COMPARES) || earlier.mode & use.mode & WRITES;
}

// Whether a volatile read may come before or after another thread's volatile store. That is allowed, and no fault.
static bool is_poll(const Use& earlier, const Use& use, bool shared) {
    const bool one_reads = (earlier.mode ^ use.mode) & WRITES;
    return one_reads && earlier.mode & VOLATILE && earlier.bytes & use.bytes && !is_ordered(earlier, use, shared);
}

// A thread that has exited takes no part in a later barrier, so only timing puts its store before another's.
static bool outlives(const Use& write, const Use& use) {
    const bool are_plain_stores = write.bytes & use.bytes && use.mode & WRITES && !((write.mode | use.mode) & ATOMIC);
    return are_plain_stores && write.block == use.block && states[write.thread] == DONE && threads[write.thread].woken_at <= write.time;
}

// The text of a race with an earlier access. With a barrier between the two, that lacks the flag for this memory.
#define RACE_TEXT(earlier, text) \
    ((earlier).block == block_number && (earlier).time < barrier_time ? text " before a barrier that has no flag for this memory" : text)

[[gnu::noinline]] static void report_race_with_write(int index, emu_u64 word, const Use& write, Use use) {
    if (use.mode & READS) {
        report(use.mode & WRITES ? "race" : READ_RACE, RACE_TEXT(write, "reads what another thread wrote"), use.site, index, word * 4)->other_site = write.site;
        return;
    }
    const char* text = RACE_TEXT(write, "overwrites what another thread wrote");
    overwrite = {launch->regions[index].base + word * 4, 0,
                 {"race", text, (long long)word * 4, index, use.site, write.site, emu_block, emu_thread}};
    __builtin_memcpy(&overwrite.before, overwrite.word, 4);
}

static void check_write(int index, emu_u64 word, Cell& cell, Use use, bool shared) {
    const Use& read = races(cell.last_read, use, shared) ? cell.last_read : cell.first_read;
    if (races(read, use, shared))
        report(READ_RACE, RACE_TEXT(read, "overwrites what another thread read"), use.site, index, word * 4)->other_site = read.site;
    if (cell.write.block != block_number) cell.initialized_bytes = 0;
    cell.initialized_bytes |= use.bytes;
    cell.write = use;
}

static inline void note_read(Cell& cell, const Use& use, bool shared) {
    if (is_ordered(cell.first_read, use, shared)) cell.first_read = use;
    cell.last_read = use;
}

// Most accesses are plain reads of whole words that have nothing to report. Returns false, having done nothing, for
// any other.
static inline bool note_harmless_read(const Region& region, emu_u64 offset, emu_u64 size, unsigned site) {
    const emu_u64 word = offset / 4, count = size / 4;
    Cell* const cells = known_cell(region, word);
    if (!cells || (offset | size) % 4 || word % CELLS_PER_PAGE + count > CELLS_PER_PAGE) return false;
    const bool shared = region.kind == SHARED;
    const Use use = {block_number, now, site, current->index, READS, 15};
    if (shared && (cells->write.block != use.block || !cells->initialized_bytes)) return false;
    for (emu_u64 i = 0; i < count; ++i)
        if (cells[i].write.bytes && (!is_ordered(cells[i].write, use, shared) || is_handed_over(cells[i].write))) return false;
    for (emu_u64 i = 0; i < count; ++i) note_read(cells[i], use, shared);
    return true;
}

static inline void check_use(int index, emu_u64 offset, emu_u64 size, unsigned mode, unsigned site) {
    Region& region = launch->regions[index];
    if (mode & (ATOMIC | VOLATILE)) order_signal(mode);
    const bool shared = region.kind == SHARED;
    bool initialized = !shared;
    Cell* cell = nullptr;
    for (emu_u64 word = offset / 4, end = offset + size; word * 4 < end; ++word) {
        cell = cell && word % CELLS_PER_PAGE ? cell + 1 : cell_of(region, word);
        if (!cell) return;
        unsigned bytes = 15;
        if ((offset | size) % 4) {
            if (word * 4 < offset) bytes &= 15 << offset % 4;
            if (word * 4 + 4 > end) bytes &= 15 >> (4 - end % 4);
        }
        const Use use = {block_number, now, site, current->index, (unsigned char)mode, (unsigned char)bytes};
        if (mode & VOLATILE && (is_poll(cell->write, use, shared) || is_poll(cell->last_read, use, shared)))
            report("poll", "", site);
        if (races(cell->write, use, shared)) report_race_with_write(index, word, cell->write, use);
        else if (outlives(cell->write, use))
            report("exited", "overwrites what an exited thread wrote", site, index, word * 4)->other_site = cell->write.site;
        else if (!shared && !(mode & WRITES) && cell->write.bytes & bytes && is_handed_over(cell->write))
            check_fences(cell->write, site);
        // One written byte is enough, because copying a struct also reads its padding.
        initialized |= cell->write.block == use.block && cell->initialized_bytes & bytes;
        if (mode & WRITES) check_write(index, word, *cell, use, shared);
        else note_read(*cell, use, shared);
    }
    if (!initialized && mode & READS) report("uninitialised", "reads what no thread has written", site, index, offset);
}

}  // namespace core
