"""Runs driven by a compiled step. A slot whose run ends passes to the next run in the queue."""

from optarena.compiled import Slots, copy_row, inline, jit
from optarena.harness.accounting import announce_one, call, next_start, observe, place, price, seat
from optarena.harness.handles import Box
from optarena.harness.state import LIVE, RETURNED, SPENT, Books, Workspace


@inline
def _begin(books: Books, work: Workspace, slots: Slots, slot: int, row: int) -> None:
    seat(books, work, slot, row)
    copy_row(work.x, slot, books.x0, row)
    work.wants_gradient[slot] = True
    for j in range(slots.scalars.shape[1]):
        slots.scalars[slot, j] = 0.0
    for k in range(len(slots.vectors)):
        for j in range(slots.vectors.shape[2]):
            slots.vectors[k, slot, j] = 0.0
    for k in range(slots.matrices.shape[1]):
        for j in range(slots.matrices.shape[2]):
            slots.matrices[slot, k, j] = 0.0


@inline
def _shift_down(books: Books, work: Workspace, slots: Slots, slot: int, source: int) -> None:
    seat(books, work, slot, work.rows[source])
    work.wants_gradient[slot] = work.wants_gradient[source]
    copy_row(work.x, slot, work.x, source)
    copy_row(slots.scalars, slot, slots.scalars, source)
    for k in range(len(slots.vectors)):
        copy_row(slots.vectors[k], slot, slots.vectors[k], source)
    for k in range(slots.matrices.shape[1]):
        copy_row(slots.matrices[slot], k, slots.matrices[source], k)


@inline
def _goes_on(books: Books, work: Workspace, slots: Slots, slot: int) -> bool:
    run = books.runs[work.rows[slot]]
    paid = run.evaluations + price(books, work.wants_gradient[slot]) <= books.rules.budget
    return bool(paid & (run.state == LIVE) & (not slots.finished[slot]))


@jit
def turn_over(bench: Box, state: Box, count: int) -> int:
    """Free the slots of runs that have ended, and seat waiting ones. Returns the slots in use.

    `queue[0]` counts the waiting runs that follow it.
    """
    books, work = bench.contents
    slots, _, queue = state.contents
    for slot in range(count - 1, -1, -1):
        if _goes_on(books, work, slots, slot):
            continue
        row = work.rows[slot]
        run = books.runs[row]
        finished, slots.finished[slot] = slots.finished[slot], False
        if run.state == LIVE and finished and books.rules.restart:
            if run.evaluations < books.rules.budget:
                next_start(books, row)
            queue[0] += 1
            queue[queue[0]] = row
        elif run.state == LIVE:
            run.state = RETURNED if finished else SPENT
        count -= 1
        if slot < count:
            _shift_down(books, work, slots, slot, count)
    while count < len(work.rows) and queue[0] > 0:
        row = queue[queue[0]]
        queue[0] -= 1
        if books.runs[row].evaluations + price(books, True) > books.rules.budget:
            books.runs[row].state = SPENT
        else:
            _begin(books, work, slots, count, row)
            count += 1
    return count


@jit
def _announce_moves(bench: Box, state: Box, count: int, all_rows: bool) -> None:
    books, work = bench.contents
    moved = state.contents[0].moved
    for slot in range(count):
        if (all_rows or work.rows[slot] == books.rules.traced_row) and moved[slot]:
            announce_one(books, work.rows[slot], work.point, slot, work.true[slot])


@jit
def advance(bench: Box, state: Box, step: Box, count: int) -> int:
    """Step the slots that were just evaluated. Returns the number to evaluate next."""
    books, work = bench.contents
    slots, options, _ = state.contents
    step.contents(slots, count, options)
    rules = books.rules
    iterates_matter = rules.judge_iterate or not rules.clip
    if iterates_matter or (rules.traced_row >= 0 and books.runs[rules.traced_row].state == LIVE):
        _announce_moves(bench, state, count, iterates_matter)
    all_go_on = True
    for slot in range(count):
        all_go_on &= _goes_on(books, work, slots, slot)
        slots.moved[slot] = False
    return count if all_go_on else turn_over(bench, state, count)


@jit
def drive(bench: Box, state: Box, step: Box, kernel: Box, count: int, rounds: int) -> int:
    """Evaluate and step for up to `rounds` rounds without leaving compiled code."""
    for _ in range(rounds):
        if count == 0:
            break
        place(bench, count)
        call(bench, kernel, count, True)
        observe(bench, count)
        count = advance(bench, state, step, count)
    return count
