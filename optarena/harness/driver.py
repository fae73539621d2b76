"""Runs driven by a compiled step. A slot whose run ends passes to the next run in the queue."""

from optarena.compiled import Slots, copy_row, inline, jit
from optarena.harness.accounting import assign_slot, call_kernel, can_pay, observe, place
from optarena.harness.handles import Handle
from optarena.harness.incumbent import announce_one
from optarena.harness.sampling import next_start
from optarena.harness.state import LIVE, RETURNED, SPENT, RunState, Workspace


@inline
def _start_run(state: RunState, work: Workspace, slots: Slots, slot: int, row: int) -> None:
    assign_slot(state, work, slot, row)
    copy_row(work.x, slot, state.x0, row)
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
def _move_slot(state: RunState, work: Workspace, slots: Slots, slot: int, source: int) -> None:
    assign_slot(state, work, slot, work.rows[source])
    work.wants_gradient[slot] = work.wants_gradient[source]
    copy_row(work.x, slot, work.x, source)
    copy_row(slots.scalars, slot, slots.scalars, source)
    for k in range(len(slots.vectors)):
        copy_row(slots.vectors[k], slot, slots.vectors[k], source)
    for k in range(slots.matrices.shape[1]):
        copy_row(slots.matrices[slot], k, slots.matrices[source], k)


@inline
def _continues(state: RunState, work: Workspace, slots: Slots, slot: int) -> bool:
    row = work.rows[slot]
    affordable = can_pay(state, row, work.wants_gradient[slot])
    return bool(affordable & (state.runs[row].status == LIVE) & (not slots.finished[slot]))


@jit
def refill_slots(handle: Handle, step_state: Handle, count: int) -> int:
    """Give the slots of runs that have ended to waiting runs. Returns the number in use.

    `queue[0]` counts the waiting runs that follow it.
    """
    state, work = handle.contents
    slots, _, queue = step_state.contents
    for slot in range(count - 1, -1, -1):
        if _continues(state, work, slots, slot):
            continue
        row = work.rows[slot]
        run = state.runs[row]
        finished, slots.finished[slot] = slots.finished[slot], False
        if run.status == LIVE and finished and state.rules.restart:
            if run.evaluations < state.rules.budget:
                next_start(state, row)
            queue[0] += 1
            queue[queue[0]] = row
        elif run.status == LIVE:
            run.status = RETURNED if finished else SPENT
        count -= 1
        if slot < count:
            _move_slot(state, work, slots, slot, count)
    while count < len(work.rows) and queue[0] > 0:
        row = queue[queue[0]]
        queue[0] -= 1
        if not can_pay(state, row, True):
            state.runs[row].status = SPENT
        else:
            _start_run(state, work, slots, count, row)
            count += 1
    return count


@jit
def _announce_moves(handle: Handle, step_state: Handle, count: int, all_rows: bool) -> None:
    state, work = handle.contents
    moved = step_state.contents[0].moved
    for slot in range(count):
        if (all_rows or work.rows[slot] == state.rules.traced_row) and moved[slot]:
            announce_one(state, work.rows[slot], work.point, slot, work.true[slot])


@jit
def advance(handle: Handle, step_state: Handle, step: Handle, count: int) -> int:
    """Step the slots that were just evaluated. Returns the number to evaluate next."""
    state, work = handle.contents
    slots, options, _ = step_state.contents
    step.contents(slots, count, options)
    rules = state.rules
    iterates_matter = rules.judge_iterate or not rules.clip
    if iterates_matter or (rules.traced_row >= 0 and state.runs[rules.traced_row].status == LIVE):
        _announce_moves(handle, step_state, count, iterates_matter)
    all_continue = True
    for slot in range(count):
        all_continue &= _continues(state, work, slots, slot)
        slots.moved[slot] = False
    return count if all_continue else refill_slots(handle, step_state, count)


@jit
def drive(
    handle: Handle, step_state: Handle, step: Handle, kernel: Handle, count: int, rounds: int
) -> int:
    """Evaluate and step for up to `rounds` rounds without leaving compiled code."""
    for _ in range(rounds):
        if count == 0:
            break
        place(handle, count)
        call_kernel(handle, kernel, count, True)
        observe(handle, count)
        count = advance(handle, step_state, step, count)
    return count
