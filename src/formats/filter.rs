//! `--where`: a condition on one column.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::bind::Kind;
use super::convert::FatalRowError;
use super::value::{Value, is_missing};

/// Each with whether it accepts a cell that is less, equal and greater. None stands before one that starts with it.
const OPERATORS: [(&str, [bool; 3]); 6] = [
    ("!=", [true, false, true]),
    ("<=", [true, true, false]),
    (">=", [false, true, true]),
    ("=", [false, true, false]),
    ("<", [true, false, false]),
    (">", [false, false, true]),
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub column: String,
    operator: Operator,
    value: String,
}

/// In the order of [`OPERATORS`]. Checkpoints store these names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Operator {
    Unequal,
    AtMost,
    AtLeast,
    Equal,
    Below,
    Above,
}

impl FromStr for Condition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Condition> {
        use Operator::*;
        const FORM: &str = "expected COLUMN OP VALUE, with =, !=, <, <=, > or >=, as in status=accepted";
        let is_operator = |letter| "=!<>".contains(letter);
        let (column, rest) = text.split_at(text.find(is_operator).context(FORM)?);
        let parse = |operator| Some((operator, rest.strip_prefix(OPERATORS[operator as usize].0)?.trim()));
        let (operator, value) =
            [Unequal, AtMost, AtLeast, Equal, Below, Above].into_iter().find_map(parse).context(FORM)?;
        ensure!(!column.trim().is_empty() && !value.starts_with(['=', '<', '>']), FORM);
        let unquote = |mark| value.strip_prefix(mark)?.strip_suffix(mark).filter(|inside| !inside.contains(mark));
        let quoted = ['\'', '"'].into_iter().find_map(unquote);
        ensure!(
            quoted.is_some() || !(value.contains(' ') && value.contains(is_operator)),
            "expected one condition; repeat --where for each, or put the value in quotes"
        );
        let condition = Condition { column: column.trim().into(), operator, value: quoted.unwrap_or(value).into() };
        let predicate = condition.to_predicate(false);
        let is_unparsed_date = predicate.literal.is_none() && Kind::of(condition.value.as_bytes()) == Kind::Time;
        ensure!(
            !is_unparsed_date || !predicate.is_ordering(),
            "expected a time like 2027-01-31 or 2027-01-31 23:59:00"
        );
        Ok(condition)
    }
}

impl Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}{}", self.column, OPERATORS[self.operator as usize].0, self.value)
    }
}

impl Condition {
    /// With `is_string`, the column holds IDs or is declared to hold strings, so `007` does not equal `7`.
    pub fn to_predicate(&self, is_string: bool) -> Predicate {
        let mut predicate = Predicate { condition: self.clone(), literal: None, is_string };
        predicate.literal = match Value::parse(self.value.as_bytes()) {
            Value::Null | Value::Text([]) => Some(Value::Null),
            Value::Boolean(value) => Some(Value::Boolean(value)),
            Value::Number(value) => Some(Value::Number(value)),
            Value::Time(nanos) => Some(Value::Time(nanos)),
            Value::TimeOfDay(nanos) => Some(Value::TimeOfDay(nanos)),
            Value::Text(_) => None,
        };
        predicate
    }
}

#[derive(Clone)]
pub struct Predicate {
    condition: Condition,
    /// The condition's value, unless that is a string.
    literal: Option<Value<'static>>,
    is_string: bool,
}

impl Predicate {
    fn is_ordering(&self) -> bool {
        !matches!(self.condition.operator, Operator::Equal | Operator::Unequal)
    }

    fn accepts(&self, order: Ordering) -> bool {
        OPERATORS[self.condition.operator as usize].1[(order as isize + 1) as usize]
    }

    fn get_literal(&self) -> Value<'_> {
        self.literal.unwrap_or(Value::Text(self.condition.value.as_bytes()))
    }

    /// A null passes only `COLUMN=`, and a missing value such as `NA` is neither above nor below anything.
    #[inline]
    pub fn passes(&self, cell: Value) -> Result<bool> {
        let (literal, is_ordering) = (self.get_literal(), self.is_ordering());
        let cell = match (cell, literal) {
            (Value::Text(b"\\N"), _) => Value::Null,
            (Value::Text(text), _) if is_ordering && is_missing(text) => return Ok(false),
            (Value::Text(text), Value::Number(_)) if self.is_string && !is_ordering => {
                return Ok(self.accepts(text.cmp(self.condition.value.as_bytes())));
            }
            (_, Value::Text(_) | Value::Null) => cell,
            (Value::Text(text), _) => Value::parse(text),
            _ => cell,
        };
        let is_unequal = self.condition.operator == Operator::Unequal;
        match (cell.compare(literal), cell, literal) {
            (Some(order), ..) => Ok(self.accepts(order)),
            (_, _, Value::Null) => Ok(self.accepts(if cell.is_empty() { Ordering::Equal } else { Ordering::Greater })),
            (_, Value::Null, _) => Ok(false),
            (_, Value::Number(_), Value::Number(_)) => Ok(is_unequal),
            (_, Value::Text(_), Value::Number(_)) if !is_ordering => Ok(is_unequal),
            (_, Value::Text(text), _) if is_missing(text) => Ok(is_unequal),
            _ => Err(self.describe_mismatch(cell)),
        }
    }

    #[cold]
    fn describe_mismatch(&self, cell: Value) -> Error {
        let (condition, text) = (&self.condition, cell.to_string());
        let advice = match (cell, self.get_literal()) {
            (Value::Text(_), _) => return anyhow!("the condition {condition} cannot compare its value with {text:?}"),
            (Value::Number(_), Value::Time(nanos)) => {
                format!("a number too, which in epoch seconds is {}", nanos / 1_000_000_000)
            }
            (Value::Time(_), _) => "a date, such as 2027-01-31 or 2027-01-31 23:59:00".into(),
            _ => "a value of that type".into(),
        };
        anyhow!(FatalRowError(format!(
            "the condition {condition} is on a column of values like {text}; write {advice}"
        )))
    }

    /// Whether no row can pass where a column's statistics give these bounds, which leave out nulls and NaN.
    pub fn rules_out(&self, min: Value, max: Value) -> bool {
        let orders = min.compare(self.get_literal()).zip(max.compare(self.get_literal()));
        let is_excluded = |(low, high)| {
            let mut all = [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter();
            !all.any(|order| (low..=high).contains(&order) && self.accepts(order))
        };
        self.condition.operator != Operator::Unequal && orders.is_some_and(is_excluded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::value::Number;

    fn parse_predicate(condition: &str) -> Predicate {
        condition.parse::<Condition>().unwrap().to_predicate(false)
    }

    #[test]
    fn cells_compare_by_type() {
        // A condition, and the cells that pass it, fail it, and are errors.
        let cases = [
            ("n>9", "10|9.5|1e3|9,5", "9|-20|NA|", "ten|1,234|2027-01-01"),
            ("n = 9007199254740993", "9007199254740993", "9007199254740992|x", "true"),
            ("t<2027-01-04 10:00", "2027-01-04T09:59:59.9|2027-01-04 11:30+02", "2027-01-04T10:00Z|\\N", "1700000000"),
            ("day>=2025", "2025", "\\N", "2025-06-01"),
            ("gone!=true", "False|FALSE|", "True|\\N", "1|t"),
            ("gone=", "|\\N", "NULL|0", ""),
            ("kind != 'a b'", "a|NULL|", "a b|\\N", ""),
            ("kind<b", "a|B|7", "b|ba", ""),
        ];
        for (condition, passing, failing, invalid) in cases {
            for (cells, expected) in [(passing, Some(true)), (failing, Some(false)), (invalid, None)] {
                for cell in cells.split('|').filter(|_| !cells.is_empty()) {
                    let actual = parse_predicate(condition).passes(Value::Text(cell.as_bytes())).ok();
                    assert_eq!(actual, expected, "{condition}: {cell}");
                }
            }
        }
    }

    #[test]
    fn rejects_malformed_conditions() {
        for text in ["status", "=1", "a==1", "a=>1", "a<>1", "a!1", "a=1 and b=2", "a='x' or a='y'", "t<01/02/2027"] {
            assert!(text.parse::<Condition>().is_err(), "{text}");
        }
    }

    #[test]
    fn bounds_rule_out_only_ranges_with_no_passing_value() {
        let value = |value| Value::Number(Number::Integer(value));
        for ((operator, _), min, length) in itertools::iproduct!(&OPERATORS[1..], 0..5, 0..3) {
            let predicate = parse_predicate(&format!("n{operator}3"));
            let has_passing = (min..=min + length).any(|number| predicate.passes(value(number)).unwrap());
            assert_eq!(predicate.rules_out(value(min), value(min + length)), !has_passing);
        }
        assert!(!parse_predicate("n>50").rules_out(Value::Text(b"100"), Value::Text(b"2")));
    }
}
