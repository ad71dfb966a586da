//! The safe Rust function: it proves once that every access stays within its slice.
//!
//! The kernel tests the model's assumptions and trusts its context, so this function tests the
//! context. Under both, every subscript but the first is within its extent, and so the corners of the
//! box around the touched elements have the least and the greatest offset.

use std::error::Error;

use polyloom_astgen::{self as astgen, BinaryOp, Comparison, Expr};
use polyloom_presburger::{Aff, Id, PwAff, Set, Space};
use polyloom_scop::{
    self as model, Array, ExprKind, InputId, Layout, Origin, Scop, Storage, Subscript, Type,
};

use super::scalar::scalar_name;
use crate::print::comma_separated;

/// The error says why there can be no safe function.
type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// What a pointer argument points to.
#[derive(Clone, Copy)]
struct Slice {
    element: Type,
    is_written: bool,
}

struct Interface<'a> {
    scop: &'a Scop,
    /// The ranges of the integer inputs' types.
    typed: Set,
    slices: Vec<Option<Slice>>,
    requirements: Vec<String>,
}

pub fn function(scop: &Scop) -> Result<String> {
    let slices = vec![None; scop.inputs.len()];
    let mut interface = Interface { scop, typed: type_ranges(scop)?, slices, requirements: Vec::new() };
    interface.requirements.push(interface.condition(&scop.context)?);
    if scop.programs().count() > 1 {
        return Err("the region surveys its data".into());
    }
    for input in &scop.inputs {
        if let Origin::Load { base, offset, when } = &input.origin {
            let position = interface.reach(*base, Slice { element: input.ty, is_written: false }, *offset)?;
            let (needed, slice) = (interface.condition(when)?, interface.name(*base));
            interface
                .requirements
                .push(format!("!({needed}) || (0..{slice}.len() as i128).contains(&{position})"));
        }
    }
    for (position, array) in scop.program.arrays.iter().enumerate() {
        interface.require_array(position, array)?;
    }
    Ok(interface.text())
}

fn type_ranges(scop: &Scop) -> Result<Set> {
    let mut ranges = Set::universe(&Space::unit());
    for input in &scop.inputs {
        let Some((least, greatest)) = input.ty.range() else { continue };
        let parameter = Aff::param(&Space::unit(), &Id::new(&input.name));
        let constant = |limit: i128| Aff::from_constant(parameter.domain_space(), limit);
        ranges = ranges.intersect(&parameter.ge_set(&constant(least))?)?;
        ranges = ranges.intersect(&parameter.le_set(&constant(greatest))?)?;
    }
    Ok(ranges)
}

impl Interface<'_> {
    /// The suffix keeps it apart from keywords and from other inputs.
    fn name(&self, input: InputId) -> String {
        let name = self.scop.inputs[input.0].name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        format!("{}_{}", name.trim_start_matches(char::is_numeric), input.0)
    }

    /// Records a use of a pointer, and returns `offset` in elements.
    fn reach(&mut self, base: InputId, used: Slice, offset: i64) -> Result<i64> {
        if used.element == Type::Pointer || !matches!(self.scop.inputs[base.0].origin, Origin::Argument) {
            return Err("the region follows a pointer that it loads".into());
        }
        let slice = self.slices[base.0].get_or_insert(used);
        let bytes = i64::from(used.element.bytes());
        if slice.element != used.element || offset % bytes != 0 {
            return Err("an argument points to values of several types".into());
        }
        slice.is_written |= used.is_written;
        Ok(offset / bytes)
    }

    /// A stride as an `i64`. It is an argument, or a sum of products of those.
    fn stride(&self, value: &model::Expr) -> Result<String> {
        Ok(match value.kind() {
            ExprKind::Int(number) => format!("({}_i64)", *number as i64),
            ExprKind::Input(input) => match &self.scop.inputs[input.0].origin {
                Origin::Argument => format!("({} as i64)", self.name(*input)),
                Origin::Computed { value, .. } if value.ty().bytes() == 8 => self.stride(value)?,
                _ => return Err("a stride is not known before the region runs".into()),
            },
            ExprKind::Cast(from)
                if value.ty().bytes() == 8
                    && from.ty().is_integer()
                    && (from.ty().bytes() == 8 || from.operands().is_empty()) =>
            {
                self.stride(from)?
            }
            ExprKind::Binary(model::BinaryOp::Add, a, b) => {
                format!("{}.wrapping_add({})", self.stride(a)?, self.stride(b)?)
            }
            ExprKind::Binary(model::BinaryOp::Mul, a, b) => {
                format!("{}.wrapping_mul({})", self.stride(a)?, self.stride(b)?)
            }
            _ => return Err("a stride is not known before the region runs".into()),
        })
    }

    fn require_array(&mut self, position: usize, array: &Array) -> Result<()> {
        let (mut touched, mut is_written) = (None::<Set>, false);
        for statement in &self.scop.program.statements {
            for access in statement.accesses.iter().filter(|access| access.array.0 == position) {
                if !access.subscripts.iter().all(|subscript| matches!(subscript, Subscript::Affine(_))) {
                    return Err("a subscript depends on data".into());
                }
                let elements = access.relation.intersect_domain(&statement.domain)?.range()?;
                touched = Some(touched.map_or(Ok(elements.clone()), |so_far| so_far.union(&elements))?);
                is_written |= access.is_write();
            }
        }
        let Some(touched) = touched else {
            if let Storage::Memory { base, .. } = array.storage {
                self.slices[base.0].get_or_insert(Slice { element: array.element, is_written: false });
            }
            return Ok(());
        };
        let touched = touched.coalesce()?;
        let used = touched.params()?.coalesce()?;
        let mut tests = Vec::new();
        let mut corners = [String::new(), String::new()];
        for (dimension, extent) in array.extents.iter().enumerate() {
            let limits = [touched.dim_min(dimension)?, touched.dim_max(dimension)?];
            let limits = [self.value(&limits[0], &used)?, self.value(&limits[1], &used)?];
            match &array.layout {
                Layout::Dense => {}
                Layout::Strided(strides) => {
                    let input =
                        |id: &InputId| model::Expr::new(self.scop.inputs[id.0].ty, ExprKind::Input(*id));
                    let stride = strides
                        .get(dimension)
                        .map_or(Ok("1_i64".to_owned()), |id| self.stride(&input(id)))?;
                    let [a, b] = limits.map(|limit| format!("i128::from({stride}).saturating_mul({limit})"));
                    for (corner, end) in corners.iter_mut().zip(["min", "max"]) {
                        let so_far = if corner.is_empty() { "0_i128" } else { &corner[..] };
                        *corner = format!("{so_far}.saturating_add({a}.{end}({b}))");
                    }
                    continue;
                }
                _ => return Err("the region follows a pointer that it loads".into()),
            }
            let is_bounded = dimension > 0 || !matches!(array.storage, Storage::Memory { .. });
            let Some(extent) = extent.as_ref().filter(|_| is_bounded) else {
                corners = limits;
                continue;
            };
            let extent = self.value(extent, &used)?;
            tests.push(format!("{} >= 0 && {} < {extent}", limits[0], limits[1]));
            for (corner, limit) in corners.iter_mut().zip(limits) {
                *corner = format!("{corner}.saturating_mul({extent}).saturating_add({limit})");
            }
        }
        if let Storage::Memory { base, offset, pitch } = array.storage {
            let start = self.reach(base, Slice { element: array.element, is_written }, offset)?;
            let [first, last] = corners.map(|corner| match (pitch / array.element.bytes(), start) {
                _ if array.rank() == 0 => format!("({start}_i128)"),
                (1, 0) => corner,
                (spacing, _) => format!("{corner}.saturating_mul({spacing}).saturating_add({start})"),
            });
            tests.push(format!("{first} >= 0 && {last} < {}.len() as i128", self.name(base)));
        }
        if !tests.is_empty() {
            self.requirements.push(format!("!({}) || {}", self.condition(&used)?, tests.join(" && ")));
        }
        Ok(())
    }

    fn condition(&self, set: &Set) -> Result<String> {
        self.truth(&astgen::parameter_condition(set, &self.typed)?)
    }

    fn value(&self, function: &PwAff, used: &Set) -> Result<String> {
        let known = self.typed.intersect(&used.unshifted_simple_hull()?.into())?;
        self.number(&astgen::parameter_value(&function.coalesce()?, &known)?)
    }

    fn truth(&self, expr: &Expr) -> Result<String> {
        Ok(match expr {
            Expr::And(a, b) => format!("{} && {}", self.truth(a)?, self.truth(b)?),
            Expr::Or(a, b) => format!("({} || {})", self.truth(a)?, self.truth(b)?),
            Expr::Compare(comparison, a, b) => {
                let sign = match comparison {
                    Comparison::Eq => "==",
                    Comparison::Lt => "<",
                    Comparison::Le => "<=",
                    Comparison::Gt => ">",
                    Comparison::Ge => ">=",
                    _ => "!=",
                };
                format!("{} {sign} {}", self.number(a)?, self.number(b)?)
            }
            Expr::Int(number) => (number.to_i64() != Some(0)).to_string(),
            _ => format!("{} != 0", self.number(expr)?),
        })
    }

    /// A primary expression of type `i128`. Small multiples of 64-bit inputs cannot overflow that.
    fn number(&self, expr: &Expr) -> Result<String> {
        Ok(match expr {
            Expr::Int(number) => match number.to_string().parse::<i128>()? {
                number if number.unsigned_abs() > 1 << 80 => return Err("a bound is too large".into()),
                number @ 0.. => format!("{number}_i128"),
                number => format!("({number}_i128)"),
            },
            Expr::Param(id) => {
                let is_argument = |input: &polyloom_scop::Input| matches!(input.origin, Origin::Argument);
                let position =
                    self.scop.inputs.iter().position(|input| input.name == id.name() && is_argument(input));
                let position =
                    position.ok_or("an extent depends on a value that the region loads or computes")?;
                format!("i128::from({})", self.name(InputId(position)))
            }
            Expr::Neg(a) => format!("(-{})", self.number(a)?),
            Expr::Binary(op, a, b) => {
                let (a, b) = (self.number(a)?, self.number(b)?);
                match op {
                    BinaryOp::Add => format!("({a} + {b})"),
                    BinaryOp::Sub => format!("({a} - {b})"),
                    BinaryOp::Mul => format!("{a}.checked_mul({b}).expect(\"a bound overflows\")"),
                    BinaryOp::Min => format!("{a}.min({b})"),
                    BinaryOp::Max => format!("{a}.max({b})"),
                    BinaryOp::Div | BinaryOp::FloorDiv => format!("{a}.div_euclid({b})"),
                    BinaryOp::Rem => format!("{a}.rem_euclid({b})"),
                    _ => return Err("a bound has an operation of an unknown kind".into()),
                }
            }
            Expr::Select(condition, a, b) => {
                format!(
                    "(if {} {{ {} }} else {{ {} }})",
                    self.truth(condition)?,
                    self.number(a)?,
                    self.number(b)?
                )
            }
            Expr::And(..) | Expr::Or(..) | Expr::Compare(..) => format!("i128::from({})", self.truth(expr)?),
            _ => return Err("a bound is of an unknown kind".into()),
        })
    }

    fn text(&self) -> String {
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (position, input) in self.scop.inputs.iter().enumerate() {
            let name = self.name(InputId(position));
            let (ty, argument) = match (self.slices[position], input.ty) {
                _ if !matches!(input.origin, Origin::Argument) => continue,
                (Some(Slice { element, is_written: true }), _) => {
                    (format!("&mut [{}]", scalar_name(element)), format!("{name}.as_mut_ptr().cast()"))
                }
                (Some(Slice { element, .. }), _) => {
                    (format!("&[{}]", scalar_name(element)), format!("{name}.as_ptr().cast_mut().cast()"))
                }
                (None, Type::Pointer) => {
                    arguments.push("core::ptr::null_mut()".to_owned());
                    continue;
                }
                (None, Type::Bool) => ("bool".to_owned(), format!("{name}.into()")),
                (None, scalar) => (scalar_name(scalar), name.clone()),
            };
            parameters.push(format!("{name}: {ty}"));
            arguments.push(argument);
        }
        let tests: String = self.requirements.iter().map(|test| format!("({test})\n        && ")).collect();
        format!(
            "/// Runs the region. If a slice is too short or an assumption fails, it changes nothing and returns `false`.\n\
             #[must_use]\npub fn run({}) -> bool {{\n    {tests}unsafe {{ raw({}) != 0 }}\n}}\n",
            comma_separated(parameters),
            comma_separated(arguments)
        )
    }
}
