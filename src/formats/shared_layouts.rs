//! Serializes a run's inputs with each run of equal layouts once, and shares those in memory. A table may have tens of
//! thousands of parts.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Input, Layout};

pub fn serialize<S: Serializer>(inputs: &[Input], out: S) -> Result<S::Ok, S::Error> {
    let alike = inputs.chunk_by(|a, b| a.layout == b.layout);
    alike.map(|inputs| (inputs[0].layout(), inputs)).collect::<Vec<_>>().serialize(out)
}

pub fn deserialize<'a, D: Deserializer<'a>>(input: D) -> Result<Vec<Input>, D::Error> {
    let mut inputs = Vec::new();
    for (layout, mut alike) in Vec::<(Layout, Vec<Input>)>::deserialize(input)? {
        let layout = Some(Arc::new(layout));
        alike.iter_mut().for_each(|input| input.layout.clone_from(&layout));
        if inputs.is_empty() { inputs = alike } else { inputs.append(&mut alike) }
    }
    Ok(inputs)
}
