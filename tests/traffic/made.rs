//! Cell files and captures, made to order.

use std::fs;
use std::path::Path;

use etherparse::PacketBuilder;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

pub fn write(file: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(file.as_ref().parent().unwrap()).unwrap();
    fs::write(file, contents).unwrap();
}

/// A load in Wang's format. The page fixes the sizes of its answers, and the load blurs them and their times.
pub fn cells(page: u64, load: u64) -> String {
    let (mut of_page, mut of_load) =
        (ChaCha8Rng::seed_from_u64(page), ChaCha8Rng::seed_from_u64(page * 1_000_000 + 5000 + load));
    let (mut lines, mut time) = (String::new(), 0.0);
    for _ in 0..6 {
        for (direction, count) in
            [(1, of_page.random_range(1..6)), (-1, of_page.random_range(2..30) + of_load.random_range(0..2))]
        {
            lines += &format!("{time:.4}\t{direction}\n").repeat(count);
            time += of_load.random_range(0.05..0.3);
        }
    }
    lines
}

/// A folder with `batch/PAGE-LOAD`, and `batch/N` for the background.
pub fn cell_set(pages: u64, loads: u64, background: u64) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let batch = folder.path().join("batch");
    for page in 0..pages {
        (0..loads).for_each(|load| write(batch.join(format!("{page}-{load}")), cells(page, load)));
    }
    (0..background).for_each(|other| write(batch.join(other.to_string()), cells(1000 + other, 0)));
    folder
}

/// A TLS record of application data.
pub fn record(length: u16) -> Vec<u8> {
    [&[23, 3, 3], &length.to_be_bytes()[..], &vec![0; length.into()]].concat()
}

/// IP packets between a client and one server, a millisecond apart.
#[derive(Clone, Default)]
pub struct Talk {
    pub packets: Vec<Vec<u8>>,
    sent: [u32; 2],
}

pub const CLIENT: [u8; 4] = [192, 0, 2, 9];
pub const SERVER: [u8; 4] = [198, 51, 100, 1];

impl Talk {
    pub fn send(mut self, is_out: bool, payload: &[u8]) -> Self {
        let mut ends = [(SERVER, 443), (CLIENT, 50_000)];
        ends.rotate_left(is_out.into());
        // The sequence numbers soon wrap round.
        let sequence = self.sent[usize::from(is_out)].wrapping_sub(700);
        let builder =
            PacketBuilder::ipv4(ends[0].0, ends[1].0, 64).tcp(ends[0].1, ends[1].1, sequence, 9).ack(1);
        builder.write_to_vec(self.packets.push_mut(Vec::new()), payload).unwrap();
        self.sent[usize::from(is_out)] += payload.len() as u32;
        self
    }

    pub fn udp_from_server(mut self, port: u16, payload: &[u8]) -> Self {
        let builder = PacketBuilder::ipv4(SERVER, CLIENT, 64).udp(port, 50_001);
        builder.write_to_vec(self.packets.push_mut(Vec::new()), payload).unwrap();
        self
    }

    /// A big-endian pcap file, with `header` before each packet and at most `snap` bytes of it.
    pub fn pcap(&self, link: u32, header: &[u8], snap: usize) -> Vec<u8> {
        let mut file = [0xa1b2_c3d4, 0x0002_0004, 0, 0, 65_535, link].map(u32::to_be_bytes).concat();
        for (at, packet) in (0..).zip(&self.packets) {
            let kept = [header, &packet[..packet.len().min(snap)]].concat();
            let whole = (header.len() + packet.len()) as u32;
            file.extend([1_700_000_000, at * 1000, kept.len() as u32, whole].map(u32::to_be_bytes).concat());
            file.extend(kept);
        }
        file
    }

    pub fn raw(&self) -> Vec<u8> {
        self.pcap(101, &[], usize::MAX)
    }

    /// A pcapng file of raw IP that counts nanoseconds.
    pub fn pcapng(&self) -> Vec<u8> {
        let block = |kind: u32, words: &[u32], data: &[u8]| {
            let padding = vec![0; data.len().next_multiple_of(4) - data.len()];
            let body =
                [&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), data, &padding]
                    .concat();
            let length = (body.len() as u32 + 12).to_le_bytes();
            [&kind.to_le_bytes()[..], &length, &body, &length].concat()
        };
        let mut file = block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, u32::MAX, u32::MAX], &[]);
        file.extend(block(1, &[101, 65_535, 0x0001_0009, 9, 0], &[]));
        for (at, packet) in (0..).zip(&self.packets) {
            file.extend(block(6, &[0, 7, at * 1_000_000, packet.len() as u32, packet.len() as u32], packet));
        }
        file
    }
}
