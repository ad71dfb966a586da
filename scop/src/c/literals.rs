//! The values and types of constants, after C11 6.4.4.

use super::syntax::ExprKind;
use super::types::{Integer, Kind, Type};

pub fn number(text: &str) -> Option<(ExprKind, Type)> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let hexadecimal = text.strip_prefix("0x");
    if !text.contains(['.', if hexadecimal.is_some() { 'p' } else { 'e' }]) {
        let (value, integer) = integer(&text)?;
        return Some((ExprKind::Int(value), integer.into()));
    }
    let body = hexadecimal.unwrap_or(&text);
    let (digits, single) = body.strip_suffix('f').map_or((body, false), |digits| (digits, true));
    let value = match (hexadecimal, single) {
        (None, true) => f64::from(digits.parse::<f32>().ok()?),
        (None, false) => digits.parse().ok()?,
        // The double is exact, so this rounds once.
        (Some(_), true) => f64::from(exact_hexadecimal(digits)? as f32),
        (Some(_), false) => exact_hexadecimal(digits)?,
    };
    Some((ExprKind::Float(value), if single { Kind::Float } else { Kind::Double }.into()))
}

/// The value and the type of the one part of a constant such as `1.0iF`, which GNU C has.
pub fn imaginary(text: &str) -> Option<(ExprKind, Type)> {
    let is_unit = |c: char| matches!(c, 'i' | 'I' | 'j' | 'J');
    number(&text.replacen(is_unit, "", 1)).filter(|(_, ty)| text.contains(is_unit) && ty.is_floating())
}

fn integer(text: &str) -> Option<(i128, Integer)> {
    let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'l']).len());
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let value = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let (unsigned, long) = (suffix.contains('u'), suffix.contains('l'));
    let allowed = |ty: &Integer| {
        (ty.bits == 64 || !long) && if ty.signed { !unsigned } else { unsigned || radix != 10 }
    };
    let types = [Integer::INT, Integer::UNSIGNED, Integer::LONG, Integer::SIZE];
    Some((value, types.into_iter().filter(allowed).find(|ty| ty.holds(value))?))
}

/// `None` unless a double holds the value without rounding.
fn exact_hexadecimal(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    if mantissa == 0 {
        return Some(0.0);
    }
    let zeros = mantissa.trailing_zeros();
    let mantissa = mantissa >> zeros;
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64 + i64::from(zeros);
    let bits = i64::from(mantissa.ilog2()) + 1;
    if bits > 53 || exponent < -1074 || exponent + bits > 1024 {
        return None;
    }
    let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
    Some(mantissa as f64 * power(exponent / 2) * power(exponent - exponent / 2))
}

/// The value of a plain character constant of one byte.
pub fn character(text: &str, char_type: Integer) -> Option<i128> {
    let body = text.strip_prefix('\'')?.strip_suffix('\'')?;
    let byte = match body.as_bytes() {
        [byte] => *byte,
        [b'\\', b'x', ..] => u8::from_str_radix(&body[2..], 16).ok()?,
        [b'\\', digits @ ..] if digits.len() <= 3 && digits.iter().all(u8::is_ascii_digit) => {
            u8::from_str_radix(&body[1..], 8).ok()?
        }
        [b'\\', escape] => {
            b"\x07\x08\x0c\n\r\t\x0b\\'\"?"[b"abfnrtv\\'\"?".iter().position(|e| e == escape)?]
        }
        _ => return None,
    };
    Some(char_type.wrap(byte.into()))
}
