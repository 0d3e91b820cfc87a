//! Decodes JSON Lines. The keys at the head are the columns.

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::formats::Batch;
use crate::formats::bind::{Binding, Column, Table, TableContext, bind};
use crate::formats::convert::{IdRule, RowConverter};
use crate::formats::value::{Number, Value};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JsonKeys {
    keys: Vec<String>,
    /// The second column holds arrays, so a null there is an empty one.
    has_lists: bool,
    /// The binding of an exclusion list holds only for these keys.
    rejects_other_keys: bool,
}

/// None unless the first of the head's `lines` is an object.
pub fn detect<'a>(lines: impl Iterator<Item = &'a [u8]>, context: TableContext) -> Result<Option<(JsonKeys, Binding)>> {
    let rows: Vec<Map<String, Json>> = lines.map_while(|line| serde_json::from_slice(line).ok()).collect();
    let keys = rows.iter().flat_map(Map::keys).unique().cloned().collect_vec();
    if keys.is_empty() {
        return Ok(None);
    }
    let list_cells = |index: usize| rows.iter().filter_map(|row| row.get(&keys[index])).collect_vec();
    let get_sample = |index| {
        let items = list_cells(index)
            .into_iter()
            .flat_map(|cell| cell.as_array().filter(|it| !it.is_empty()).map_or(vec![cell], Vec::from_iter));
        items.filter(|it| !it.is_null()).map(|it| to_value(it).map_or("{}".into(), |it| it.to_string())).collect()
    };
    let columns = keys.iter().enumerate().map(|(index, key)| Column::new(index, key));
    let table = Table { columns: columns.collect(), has_header: true, is_ordered: false, get_sample: &get_sample };
    let mut binding = bind(&table, context).context("JSON Lines")?;
    binding.rules =
        binding.rules.map(|rule| if context.graph.is_none() && rule != IdRule::Integers { IdRule::Any } else { rule });
    let has_lists = binding.get_id_indices()[1].into_iter().flat_map(list_cells).any(Json::is_array);
    let rejects_other_keys = context.spec.content.is_exclusion() && context.spec.options.columns.is_none();
    Ok(Some((JsonKeys { keys, has_lists, rejects_other_keys }, binding)))
}

/// None for an array or an object.
fn to_value(cell: &Json) -> Option<Value<'_>> {
    Some(match cell {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Boolean(*value),
        Json::Number(value) => Value::Number(value.as_i128().map_or(Number::Double(value.as_f64()?), Number::Integer)),
        Json::String(text) => Value::Text(text.as_bytes()),
        _ => return None,
    })
}

impl JsonKeys {
    /// See [`RowConverter::add_row`].
    pub fn add_row(&self, line: &[u8], converter: &RowConverter, batch: &mut Batch) -> Result<bool> {
        let row: Map<String, Json> = serde_json::from_slice(line).map_err(|_| anyhow!("this is not a JSON object"))?;
        let other_key = row.keys().find(|key| self.rejects_other_keys && !self.keys.contains(key));
        ensure!(other_key.is_none(), "the first rows have no key {:?}; pass --side-columns", other_key.unwrap());
        let get_cell = |index: usize| row.get(&self.keys[index]).unwrap_or(&Json::Null);
        let [first, second] = converter.binding.get_id_indices().map(|it| it.map_or(&Json::Null, get_cell));
        let is_list = second.is_array() || (self.has_lists && second.is_null());
        let list: Option<Vec<_>> = second.as_array().into_iter().flatten().map(to_value).collect();
        let list = list
            .filter(|_| to_value(first).is_some() && !second.is_object())
            .context("an ID cannot be an array or an object")?;
        converter.add_row(|index| to_value(get_cell(index)).unwrap_or(Value::Null), is_list.then_some(&list), batch)
    }
}
