//! The one type of a cell's value, whether it comes from text, JSON, a partition directory or Parquet.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use chrono::{DateTime, NaiveDate};

pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Boolean(bool),
    Number(Number),
    /// Nanoseconds since 1970, in UTC.
    Time(i128),
    /// Nanoseconds since midnight.
    TimeOfDay(i128),
    Text(&'a [u8]),
}

/// Integers stay exact, since IDs and times in nanoseconds exceed a float's precision.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i128),
    Single(f32),
    Double(f64),
}

impl<'a> Value<'a> {
    /// Infers the type of a cell that declares none.
    #[inline]
    pub fn parse(text: &'a [u8]) -> Self {
        let typed = match text {
            b"\\N" => Some(Value::Null),
            [b't' | b'T', ..] => text.eq_ignore_ascii_case(b"true").then_some(Value::Boolean(true)),
            [b'f' | b'F', ..] => text.eq_ignore_ascii_case(b"false").then_some(Value::Boolean(false)),
            [_, _, _, _, b'-' | b'/' | b'.', _, _, b'-' | b'/' | b'.', _, _, ..] => parse_time(text).map(Value::Time),
            [_, b':', ..] | [_, _, b':', ..] => parse_time_of_day(text).map(Value::TimeOfDay),
            _ => Number::parse(text).map(Value::Number),
        };
        typed.unwrap_or(Value::Text(text))
    }

    pub fn is_empty(self) -> bool {
        matches!(self, Value::Null | Value::Text([]))
    }

    /// None for values of different types, and for NaN.
    #[inline]
    pub fn compare(self, other: Value) -> Option<Ordering> {
        match (self, other) {
            (Value::Boolean(a), Value::Boolean(b)) => Some(a.cmp(&b)),
            (Value::Time(a), Value::Time(b)) | (Value::TimeOfDay(a), Value::TimeOfDay(b)) => Some(a.cmp(&b)),
            (Value::Text(a), Value::Text(b)) => Some(a.cmp(b)),
            (Value::Number(Number::Integer(a)), Value::Number(Number::Integer(b))) => Some(a.cmp(&b)),
            (Value::Number(Number::Single(a)), Value::Number(b)) => a.partial_cmp(&(b.to_float() as f32)),
            (Value::Number(a), Value::Number(b)) => a.to_float().partial_cmp(&b.to_float()),
            _ => None,
        }
    }
}

/// As a text file would have it.
impl Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let to_time = |nanos: i128| DateTime::from_timestamp((nanos / NANOS_PER_SECOND) as i64, 0).unwrap_or_default();
        match *self {
            Value::Null => Ok(()),
            Value::Boolean(value) => value.fmt(f),
            Value::Number(Number::Integer(value)) => value.fmt(f),
            Value::Number(value) => write!(f, "{:?}", value.to_float()),
            Value::Time(nanos) => to_time(nanos).naive_utc().fmt(f),
            Value::TimeOfDay(nanos) => to_time(nanos).time().fmt(f),
            Value::Text(text) => String::from_utf8_lossy(text).fmt(f),
        }
    }
}

impl Number {
    /// Accepts `0,5`, but not `1,234`, whose comma may separate thousands.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Number> {
        let string = str::from_utf8(text).ok()?;
        let with_decimal_comma = || {
            let (whole, fraction) = string.split_once(',')?;
            (fraction.len() != 3 || whole == "0").then(|| format!("{whole}.{fraction}").parse().ok())?
        };
        let float = || fast_float2::parse(text).ok().or_else(with_decimal_comma).filter(|it: &f64| it.is_finite());
        string.parse().ok().map(Number::Integer).or_else(|| float().map(Number::Double))
    }

    /// `digits / 10^scale`, rounded as its text would be.
    pub fn from_decimal(digits: i128, scale: i32) -> Number {
        match 10i128.checked_pow(scale as u32) {
            Some(power) if digits % power == 0 => Number::Integer(digits / power),
            Some(power) if (digits.unsigned_abs() | power as u128) < 1 << 53 => {
                Number::Double(digits as f64 / power as f64)
            }
            _ => Number::Double(format!("{digits}e{}", -i64::from(scale)).parse().unwrap_or(f64::NAN)),
        }
    }

    #[inline]
    pub fn to_float(self) -> f64 {
        match self {
            Number::Integer(value) => value as f64,
            Number::Single(value) => value.into(),
            Number::Double(value) => value,
        }
    }
}

/// How R, Python, Excel, SQL and Hive write a missing value.
#[inline]
pub fn is_null(text: &[u8]) -> bool {
    matches!(text, b"NA" | b"N/A" | b"n/a" | b"#N/A" | b"NaN" | b"nan" | b"NULL" | b"null" | b"None" | b"<NA>" | b"\\N")
}

/// Also an empty cell, and the marks with which Stata and logs write a missing number.
pub fn is_missing(text: &[u8]) -> bool {
    matches!(text, b"" | b"-" | b"?" | b".") || is_null(text)
}

fn parse_digits(text: &[u8]) -> Option<u32> {
    let add_digit = |value, digit: &u8| digit.is_ascii_digit().then(|| 10 * value + u32::from(digit - b'0'));
    (1..=9).contains(&text.len()).then(|| text.iter().try_fold(0, add_digit))?
}

/// ISO 8601, as databases print it. A date alone is its midnight, and a time with no offset is UTC.
fn parse_time(text: &[u8]) -> Option<i128> {
    let [year, month, day] = [0..4, 5..7, 8..10].map(|range| parse_digits(&text[range]));
    let days = NaiveDate::from_ymd_opt(year? as i32, month?, day?)?.to_epoch_days();
    let midnight = i128::from(days) * NANOS_PER_DAY;
    let [b' ' | b'T', rest @ ..] = &text[10..] else { return (text.len() == 10).then_some(midnight) };
    let (clock, zone) = rest.split_at(rest.iter().position(|byte| b"Z+- ".contains(byte)).unwrap_or(rest.len()));
    let offset_minutes = match zone.trim_ascii_start() {
        b"" | b"Z" | b"UTC" => 0,
        [sign @ (b'+' | b'-'), a, b, minutes @ ..] if minutes.len() <= 3 => {
            let minutes = minutes.strip_prefix(b":").unwrap_or(minutes);
            let minutes = 60 * parse_digits(&[*a, *b])? + if minutes.is_empty() { 0 } else { parse_digits(minutes)? };
            i128::from(minutes) * if *sign == b'-' { -1 } else { 1 }
        }
        _ => return None,
    };
    Some(midnight + parse_time_of_day(clock)? - offset_minutes * 60 * NANOS_PER_SECOND)
}

fn parse_time_of_day(text: &[u8]) -> Option<i128> {
    let (clock, fraction) = text.split_at(text.iter().position(|&byte| byte == b'.').unwrap_or(text.len()));
    let mut parts = clock.split(|&byte| byte == b':').map(|part| parse_digits(part).filter(|_| part.len() <= 2));
    let seconds = 3600 * parts.next()?? + 60 * parts.next()?? + parts.next().unwrap_or(Some(0))?;
    let digits = fraction.get(1..fraction.len().min(10)).unwrap_or(b"0");
    let nanos = parse_digits(digits)? * 10u32.pow(9 - digits.len() as u32);
    parts.next().is_none().then_some(i128::from(seconds) * NANOS_PER_SECOND + i128::from(nanos))
}
