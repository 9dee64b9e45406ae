use std::io::{Cursor, Write};

use super::*;

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// A line for each member of a folder with these files: its name, and its text or its error.
fn read(contents: &[(&str, &[u8])], limit: u64) -> Vec<String> {
    let dir = tempfile::tempdir().unwrap();
    contents.iter().for_each(|(name, bytes)| std::fs::write(dir.path().join(name), bytes).unwrap());
    let files = files(&[dir.path().to_owned()]).unwrap();
    let line = |(name, text): (PathBuf, Result<String>)| {
        let name = name.strip_prefix(dir.path()).unwrap().display();
        format!("{name}: {}", text.unwrap_or_else(|error| format!("! {error:#}")))
    };
    map(&files, limit, |_, bytes| Ok(String::from_utf8(bytes)?)).into_iter().map(line).collect()
}

#[test]
fn every_packing_is_told_by_its_bytes_and_members_keep_their_order() {
    let inner = zip(&[("z/one.gz", &gzip(b"deep")), ("__MACOSX/._one", b"litter")]);
    let archive = tar(&[("b", b"second by name"), ("a", b""), ("c.wacz", &inner)]);
    let lines = read(
        &[
            ("1", &liblzma::encode_all(&archive[..], 1).unwrap()),
            ("2", &[gzip(b"two "), gzip(b"members")].concat()),
            ("3", &zstd::encode_all(&b"zstd"[..], 1).unwrap()),
            ("4.gz", b"plain"),
            ("5", &inner),
        ],
        100,
    );
    let expected = ["1/b: second by name", "1/a: ", "1/c.wacz/z/one.gz: deep", "2: two members", "3: zstd"];
    assert_eq!(lines, [&expected[..], &["4.gz: plain", "5/z/one.gz: deep"]].concat());
}

#[test]
fn damage_is_named_and_the_walk_goes_on() {
    let broken = gzip(&[b'x'; 9000]);
    let archive = tar(&[("bad.gz", &broken[..30]), ("large", &[b'x'; 2 << 20]), ("good", b"fine")]);
    let cut = &tar(&[("a", b"first"), ("b", &[b'x'; 5000])])[..3000];
    let lines = read(&[("1", &archive), ("2", cut), ("3", b"PK\x03\x04 no zip"), ("4", b"last")], 1 << 20);
    let starts = ["1/bad.gz: !", "1/large: ! it is larger than 1 MB", "1/good: fine", "2/a: first", "2/b: !"];
    let starts = [&starts[..], &["2: ! cannot read the archive", "3: ! cannot read the zip", "4: last"]];
    assert_eq!(lines.len(), 8, "{lines:?}");
    for (line, start) in lines.iter().zip(starts.concat()) {
        assert!(line.starts_with(start), "{line}");
    }
}

#[test]
fn bombs_of_one_member_of_many_and_of_layers_are_refused() {
    let frame = zstd::encode_all(&vec![0; 16 << 20][..], 1).unwrap();
    let many = tar(&[("part", &frame[..]); 2000]);
    let layered = (0..9).fold(b"core".to_vec(), |bytes, _| gzip(&bytes));
    assert_eq!(read(&[("one", &frame.repeat(4000))], 1 << 20), ["one: ! it is larger than 1 MB"]);
    assert_eq!(read(&[("layers", &layered)], 100), ["layers: ! it is packed more than 6 times over"]);
    let lines = read(&[("many", &zstd::encode_all(&many[..], 1).unwrap())], 8 << 20);
    assert!(lines.len() < 40 && lines.last().unwrap().contains("it unpacks to more than 256 MB"));
}
