//! Joins the fields of a struct that have one type into one memory, so that they can share a vector.
//!
//! The model has an array for each field. Here the field becomes one more subscript.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::ir::{Block, Function, Inst, Memory, MemoryId, Op, Place, Value};

/// A memory, and the bytes from a pointer to it.
type Field = (i64, MemoryId);

pub fn run(function: &mut Function) {
    let mut moved = HashMap::new();
    for mut fields in by_pointer(function) {
        while let Some(&(start, first)) = fields.first() {
            let leader = function.memories[first.0].clone();
            let position =
                |&(offset, id): &Field| field_position(&leader, &function.memories[id.0], offset - start);
            let joined: Vec<_> =
                fields.iter().filter_map(|field| Some((field.1, position(field)?))).collect();
            fields.retain(|field| field.1 != first && joined.iter().all(|other| other.0 != field.1));
            if joined.len() > 1 && joined.windows(2).all(|pair| pair[0].1 < pair[1].1) {
                let whole = MemoryId(function.memories.len());
                let strides = leader.strides.iter().cloned().chain([1.into()]).collect();
                function.memories.push(Memory { strides, ..leader });
                moved.extend(joined.into_iter().map(|(id, position)| (id, (whole, position))));
            }
        }
    }
    redirect(&mut function.body, &moved);
}

/// For each checked block, the memories that lie at constant distances from one pointer, nearest first.
fn by_pointer(function: &Function) -> Vec<Vec<Field>> {
    let (mut constants, mut offsets) = (HashMap::new(), HashMap::new());
    let mut groups = Vec::new();
    function.body.walk(&mut |inst| match inst {
        Inst::Let(value, Op::Int(constant)) => drop(constants.insert(*value, *constant as i64)),
        Inst::Let(value, Op::Offset(base, bytes)) => {
            offsets.extend(constants.get(bytes).map(|bytes| (*value, (*base, *bytes))));
        }
        Inst::Checked(body) => {
            let mut found = BTreeMap::<Value, BTreeSet<Field>>::new();
            body.walk(&mut |inst| {
                if let Some(address) = inst.address()
                    && let Place::Pointer(pointer) = function.memories[address.memory.0].place
                {
                    let (base, bytes) = offsets.get(&pointer).copied().unwrap_or((pointer, 0));
                    found.entry(base).or_default().insert((bytes, address.memory));
                }
            });
            groups.extend(found.into_values().map(Vec::from_iter));
        }
        _ => {}
    });
    groups
}

/// The new subscript of `field`, which starts so many bytes after `leader`, if it is in the same struct.
fn field_position(leader: &Memory, field: &Memory, distance: i64) -> Option<i64> {
    let bytes = i64::from(leader.element.bytes());
    let pitch = leader.strides.last().map_or(Some(i64::MAX), |stride| stride.as_constant())?;
    let is_alike = leader.element == field.element && leader.strides == field.strides;
    (is_alike && distance % bytes == 0 && distance / bytes < pitch).then_some(distance / bytes)
}

fn redirect(block: &mut Block, moved: &HashMap<MemoryId, (MemoryId, i64)>) {
    for inst in &mut block.insts {
        inst.blocks_mut().into_iter().for_each(|inner| redirect(inner, moved));
        if let Some(address) = inst.address_mut()
            && let Some(&(whole, position)) = moved.get(&address.memory)
        {
            address.memory = whole;
            address.subscripts.push(position.into());
        }
    }
}
