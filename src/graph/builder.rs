//! Collects links from all threads, and numbers their ends.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::ids::{Interner, Names, Numbering, TEXT, Token};
use super::{Graph, Links};
use crate::base::failure::{Cause, Failure};

/// What one thread has collected.
#[derive(Default)]
pub struct Shelf {
    pub links: Links,
    /// Nodes that may have no link.
    pub nodes: Vec<Token>,
}

#[derive(Default)]
pub struct Builder {
    pub interner: Interner,
}

impl Builder {
    /// Turns `tokens` that point into `texts` into tokens that mean the same on every thread.
    pub fn intern<'a>(&self, texts: &Names, tokens: impl IntoIterator<Item = &'a mut Token>) {
        if texts.is_empty() {
            return;
        }
        let interned = self.interner.intern(texts);
        for token in tokens.into_iter().filter(|token| **token >= TEXT) {
            *token = interned[(*token - TEXT) as usize];
        }
    }

    pub fn intern_ids(&self, ids: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<Token> {
        let mut texts = Names::default();
        let mut tokens: Vec<Token> = ids.into_iter().map(|id| texts.token(id.as_ref())).collect();
        self.intern(&texts, &mut tokens);
        tokens
    }

    /// None if the graph has more than `most` nodes.
    pub fn finish(self, shelves: Vec<Shelf>, most: usize) -> Result<Option<Graph>> {
        let (mut links, mut nodes) = (Links::default(), Vec::new());
        for shelf in shelves {
            links.segments.extend(shelf.links.segments);
            nodes.push(shelf.nodes);
        }
        let ends = links.segments.iter().map(|segment| segment.pairs.as_flattened());
        let tokens: Vec<&[Token]> = ends.chain(nodes.iter().map(Vec::as_slice)).collect();
        let Some(numbering) = Numbering::new(&tokens, self.interner, most) else { return Ok(None) };
        check_node_count(numbering.count() as u64)?;
        let renumber =
            || links.segments.par_iter_mut().for_each(|segment| numbering.apply(segment.pairs.as_flattened_mut()));
        let (names, ()) = rayon::join(|| numbering.names(), renumber);
        Ok(Some(Graph { names, links }))
    }
}

impl Graph {
    /// Builds a graph from `(source, target)` IDs, with a weight for each edge or for none, and from more nodes' IDs.
    /// An edge of weight 0 only adds its nodes, as in a file.
    pub fn from_edges<Id: AsRef<[u8]>>(
        edges: &[(Id, Id)],
        weights: &[f64],
        extra_nodes: &[Id],
    ) -> Result<Graph, Failure> {
        const CHUNK_EDGES: usize = 1 << 14;
        let are_valid = weights.iter().all(|weight| (0.0..f64::INFINITY).contains(weight));
        if !are_valid || ![0, edges.len()].contains(&weights.len()) {
            return Err(
                Cause::Usage.failure("`weights` must be empty, or have a finite, non-negative number for each edge")
            );
        }
        let (builder, mut links, mut weights) = (Builder::default(), Links::default(), weights.chunks(CHUNK_EDGES));
        let mut nodes = builder.intern_ids(extra_nodes);
        for chunk in edges.chunks(CHUNK_EDGES) {
            let tokens = builder.intern_ids(chunk.iter().flat_map(|(source, target)| [source, target]));
            let (mut pairs, mut weights): (Vec<[Token; 2]>, _) =
                (bytemuck::cast_slice(&tokens).to_vec(), weights.next().unwrap_or_default().to_vec());
            let mut is_zero = weights.iter().map(|&weight| weight == 0.0);
            nodes.extend(pairs.extract_if(.., |_| is_zero.next() == Some(true)).flatten());
            weights.retain(|&weight| weight > 0.0);
            links.extend(&pairs, &weights);
        }
        Ok(builder.finish(vec![Shelf { links, nodes }], usize::MAX)?.expect("there is no limit on the node count"))
    }
}

pub fn check_node_count(nodes: u64) -> Result<()> {
    ensure!(nodes < TEXT.into(), "the graph has more than 2^31 nodes, which is the limit");
    Ok(())
}
