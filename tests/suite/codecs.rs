//! Text as Hadoop, Hive and Spark compress it.

use crate::sandbox::{Sandbox, repository};

const CODECS: [&str; 3] = ["snappy", "lz4", "deflate"];

fn with_fixtures() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.out(&format!("cp '{}'/* .", repository().join("fixtures/codecs").display()));
    sandbox
}

#[test]
fn parts_are_read_by_their_content_alone_joined_or_empty() {
    let sandbox = with_fixtures();
    let expected = sandbox.out("hoprank pagerank links.tsv");
    for codec in CODECS {
        assert_eq!(sandbox.out(&format!("hoprank pagerank links.{codec} empty.{codec}")), expected, "{codec}");
        let joined = format!("cat links.{codec} empty.{codec} links.{codec} | hoprank pagerank - --stats stats");
        assert_eq!(sandbox.out(&joined), expected, "{codec}");
        assert_eq!(sandbox.json("stats")["links_read"], 2 * 401, "{codec}");
    }
}

#[test]
fn a_part_that_is_cut_short_is_refused() {
    let sandbox = with_fixtures();
    for codec in CODECS {
        sandbox.assert_fails_with(
            &format!("head -c -3 links.{codec} > cut; hoprank pagerank cut"),
            65,
            &["cut: the archive is cut short"],
        );
    }
}

#[test]
fn text_that_starts_as_zlib_does_is_text() {
    let sandbox = Sandbox::with("g", "x^2\ty\ny\tz\n");
    assert_eq!(sandbox.out("hoprank recommend g --no-header"), "x^2\tz\t1\nz\tx^2\t1\n");
}

#[test]
fn zstd_window_is_limited_by_memory() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(27).and_then(|()| std::io::Write::write_all(&mut encoder, b"1\t2\n")).unwrap();
    let sandbox = Sandbox::with("g.zst", encoder.finish().unwrap());
    sandbox.assert_fails_with("hoprank degrees g.zst --from 1 --memory 32M", 71, &["g.zst", "window", "--memory"]);
    assert_eq!(sandbox.out("hoprank degrees g.zst --from 1 --memory 512M"), "1\t2\t1\n");
}
