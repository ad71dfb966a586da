//! Gives each row that is reached through a table of pointers a memory of its own.
//!
//! Two of those may be the same row, so no pass that compares addresses may follow.

use std::collections::HashMap;

use polyloom_scop::{Comparison, Type};

use crate::ir::{Block, Function, If, Inst, Linear, Memory, MemoryId, Op, Place, Ty, Value};

const POINTER: Ty = Ty::scalar(Type::Pointer);

/// The memories of the rows that are at hand, by table and subscript.
type Known = HashMap<(MemoryId, Linear), MemoryId>;

pub fn run(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    visit(function, &mut body, Known::new());
    function.body = body;
}

fn row_of(inst: &Inst, function: &Function) -> Option<(MemoryId, Linear)> {
    let address = inst.address()?;
    matches!(function.memories[address.memory.0].place, Place::Rows { .. })
        .then(|| (address.memory, address.subscripts[0].clone()))
}

fn visit(function: &mut Function, block: &mut Block, mut known: Known) {
    for mut inst in std::mem::take(&mut block.insts) {
        let mut inside =
            if matches!(inst, Inst::Checked(_) | Inst::Parallel(_)) { Known::new() } else { known.clone() };
        // A row that each iteration uses is looked up once, if there is any iteration.
        if let Inst::For(scan) = &inst {
            let own: Vec<Value> = scan.body.insts.iter().chain([&inst]).flat_map(Inst::definitions).collect();
            for row in scan.body.insts.iter().filter_map(|inner| row_of(inner, function)).collect::<Vec<_>>()
            {
                if !inside.contains_key(&row) && !row.1.terms().iter().any(|term| own.contains(&term.0)) {
                    let [lower, upper] = [&scan.lower, &scan.upper]
                        .map(|it| function.define(&mut block.insts, Ty::INDEX, Op::Linear(it.clone())));
                    let condition = function.define(
                        &mut block.insts,
                        Ty::BOOL,
                        Op::Compare(Comparison::Le, lower, upper),
                    );
                    let (mut then, mut otherwise, pointer) =
                        (Block::default(), Block::default(), function.new_value(POINTER));
                    then.yields = vec![look_up(function, &mut then.insts, &row)];
                    otherwise.yields = vec![function.define(&mut otherwise.insts, POINTER, Op::Int(0))];
                    block.insts.push(Inst::If(Box::new(If {
                        condition,
                        then,
                        otherwise,
                        results: vec![pointer],
                    })));
                    inside.insert(row.clone(), declare(function, &mut block.insts, row.0, pointer));
                }
            }
        }
        inst.blocks_mut().into_iter().for_each(|inner| visit(function, inner, inside.clone()));
        if let Some(row) = row_of(&inst, function) {
            // The row of a prefetch need not exist.
            if matches!(inst, Inst::Prefetch(_)) {
                continue;
            }
            let memory = *known.entry(row).or_insert_with_key(|row| {
                let pointer = look_up(function, &mut block.insts, row);
                declare(function, &mut block.insts, row.0, pointer)
            });
            let address = inst.address_mut().expect("it has a row");
            address.memory = memory;
            address.subscripts.remove(0);
        }
        block.insts.push(inst);
    }
}

fn look_up(function: &mut Function, insts: &mut Vec<Inst>, (memory, row): &(MemoryId, Linear)) -> Value {
    let Place::Rows { table, offset } = function.memories[memory.0].place else {
        unreachable!("only tables have rows")
    };
    let distance = function.define(insts, Ty::INDEX, Op::Linear(row.clone() * i64::from(POINTER.bytes())));
    let entry = function.define(insts, POINTER, Op::Offset(table, distance));
    let start = function.define(insts, POINTER, Op::Fetch(entry));
    if offset == 0 {
        return start;
    }
    let offset = function.define(insts, Ty::INDEX, Op::Int(offset.into()));
    function.define(insts, POINTER, Op::Offset(start, offset))
}

fn declare(function: &mut Function, insts: &mut Vec<Inst>, table: MemoryId, pointer: Value) -> MemoryId {
    let whole = &function.memories[table.0];
    let row =
        Memory { place: Place::Pointer(pointer), strides: whole.strides[1..].to_vec(), ..whole.clone() };
    function.memories.push(row);
    let memory = MemoryId(function.memories.len() - 1);
    insts.push(Inst::Declare(memory));
    memory
}
