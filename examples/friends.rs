use hoprank::jobs::{Context, degrees, pagerank, recommend};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (graph, context) = (hoprank::load(&["fixtures/demo/friends.csv"])?, Context::default());
    let get_id = |node| String::from_utf8_lossy(graph.names.get(node));
    let ada = graph.node("ada").ok_or("ada is not in the graph")?;

    // A `Vec` collects the batches of rows. Implement `RowSink` to stream them instead.
    let mut batches = Vec::new();
    let options = recommend::Options { top: 1, users: Some(vec![ada]), ..Default::default() };
    recommend::run(&graph, &options, &context, &mut batches)?;
    println!("ada may know {}", get_id(batches[0].candidates.get(0)[0]));

    let mut batches = Vec::new();
    let options = degrees::Options { sources: vec![ada], degree: Some(2), ..Default::default() };
    degrees::run(&graph, &options, &context, &mut batches)?;
    println!("{} are two steps away", batches.iter().map(|batch| batch.nodes.len()).sum::<usize>());

    let mut batches = Vec::new();
    let options = pagerank::Options { undirected: true, top: Some(1), ..Default::default() };
    pagerank::run(&graph, &options, &context, &mut batches)?;
    println!("{} has the highest rank, {:.3}", get_id(batches[0].nodes[0]), batches[0].ranks[0]);
    Ok(())
}
