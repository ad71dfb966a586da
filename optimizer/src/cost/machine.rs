//! The constants of the cost model.
//!
//! Those of the core are rounded from the timings of Skylake, Zen 3 and Zen 5. Where they differ, the
//! value flatters plain scalar code, so that an error leaves the source in place. Those of generated
//! code count what the backend prints. `bench/model.py` sets the estimates against measured times.

/// Instructions that a core issues in a cycle.
pub const ISSUE_WIDTH: f64 = 5.0;
/// Loads in a cycle.
pub const LOAD_PORTS: f64 = 2.0;
/// Stores in a cycle.
pub const STORE_PORTS: f64 = 1.0;
/// The slots of issue that a shuffle is charged, as few units can run one.
pub const SHUFFLE_SLOTS: f64 = 2.5;
/// Instructions that wait for their operands at once. Chains of shorter loops overlap.
pub const WINDOW: f64 = 160.0;

/// Cycles from the operands of an operation to its result. A multiply-add's are in the target.
pub const FLOAT_ADD_LATENCY: f64 = 2.5;
pub const MULTIPLY_LATENCY: f64 = 3.0;
pub const DIVIDE_LATENCY: f64 = 13.0;
/// Cycles from a store to a load of the same element.
pub const FORWARD_LATENCY: f64 = 7.0;
/// Cycles for which a division or a square root holds the divider, for each 256 bits of it.
pub const DIVIDE_CYCLES: f64 = 4.5;
/// Cycles of a call of the math library, such as `exp`.
pub const CALL_CYCLES: f64 = 20.0;
/// Cycles that a branch on data costs, if one in eight is mispredicted.
pub const BRANCH_CYCLES: f64 = 2.0;
/// Cycles of a mispredicted branch.
pub const MISPREDICTION_CYCLES: f64 = 18.0;
/// Cycles of a masked store without AVX-512, as on AMD's cores, and the share of them that is left
/// when the stores with no lane and with all lanes go around it.
pub const MASKED_STORE_CYCLES: f64 = 12.0;
pub const MIXED_MASK_SHARE: f64 = 0.3;

/// Instructions that count and branch in each iteration.
pub const LOOP_INSTRUCTIONS: f64 = 2.0;
/// Cycles to enter and leave a loop, beside those for its bounds.
pub const LOOP_CYCLES: f64 = 1.5;
/// Cycles in which a vector loop finds its parts: peeled, interleaved, single and remaining.
pub const VECTOR_LOOP_CYCLES: f64 = 6.0;
/// Cycles to call a register tile and find its shape.
pub const TILE_CYCLES: f64 = 25.0;
/// How much longer a register tile takes if each of its steps reads another row of the caller's
/// memory. Such rows may fall into few sets of the cache, and lie in many pages.
pub const STRIDED_TILE_FACTOR: f64 = 1.5;
/// Steps beyond which that shows.
pub const STRIDED_TILE_STEPS: f64 = 64.0;
/// Further cycles to find and clear the stand-in of a partial tile, and to copy one element both ways.
pub const PARTIAL_TILE_CYCLES: f64 = 90.0;
pub const COPY_CYCLES: f64 = 2.0;
/// Cycles to call generated code and test its assumptions, and to find the bytes that one array spans.
pub const ENTRY_CYCLES: f64 = 25.0;
pub const SPAN_CYCLES: f64 = 8.0;
/// By how much generated code may exceed its estimate: as a share of its instructions' time, in cycles for
/// each call, and in cycles for each entry of a loop, where the compiler sets up addresses as it sees fit.
pub const DOUBT_SHARE: f64 = 0.2;
pub const CALL_DOUBT_CYCLES: f64 = 150.0;
pub const LOOP_DOUBT_CYCLES: f64 = 12.0;
/// Cycles to set up the test of a table of rows, and to search for one of them among the written ones.
pub const TABLE_CYCLES: f64 = 150.0;
pub const ROW_CYCLES: f64 = 60.0;
/// How many times the time of a survey counts. It is lost whenever it sends the region to the source.
pub const SURVEY_FACTOR: f64 = 3.0;
/// What `memcpy` moves within L1 and L2.
pub const COPIED_BYTES_PER_CYCLE: f64 = 16.0;
/// Cycles of `malloc` and `free`, and to clear a line.
pub const ALLOCATION_CYCLES: f64 = 80.0;
pub const CLEAR_CYCLES: f64 = 2.0;
/// Threads that a parallel loop is taken to get, and the cycles to wake and join them.
pub const THREADS: f64 = 4.0;
pub const TEAM_CYCLES: f64 = 5000.0;
/// Threads where the source has them too. Few would flatter a version that has little to share.
pub const MANY_THREADS: f64 = 8.0;

/// Cycles for each line that L1, L2 and L3 miss in a stream.
pub const MISS_CYCLES: [f64; 3] = [1.5, 3.0, 8.0];
/// How many times as much a line costs that no prefetcher foresees.
pub const SCATTER_FACTOR: f64 = 3.0;
/// The share of L1, L2 and L3 that a loop can keep for itself.
pub const USABLE_SHARE: [f64; 3] = [0.9, 0.8, 0.5];
/// The share of the shorter of computing and waiting that the longer does not hide.
pub const UNHIDDEN_SHARE: f64 = 0.25;
