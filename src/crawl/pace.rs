//! How many visits one machine has under way: more while they only wait, so that no core is idle.

use std::time::{Duration, Instant};

use sysinfo::System;

/// How often the load is measured.
const EVERY: Duration = Duration::from_millis(240);
/// The share of the cores' time under which there is room for more visits, and over which there are too many.
const BUSY: (f32, f32) = (0.92, 0.98);

pub struct Pace {
    least: usize,
    most: usize,
    room: usize,
    cores: usize,
    system: Option<System>,
    measured: Instant,
}

impl Pace {
    pub fn new(least: usize, most: usize) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut system = System::new().ok().filter(|_| most > least);
        system.iter_mut().for_each(System::refresh_cpu_usage);
        Self { least, most, room: least, cores, system, measured: Instant::now() }
    }

    pub fn room(&mut self, under_way: usize) -> usize {
        if let Some(system) = self.system.as_mut().filter(|_| self.measured.elapsed() >= EVERY) {
            system.refresh_cpu_usage();
            // In a container, the work of the whole machine counts against the cores that are ours.
            let busy_cores = system.global_cpu_usage() / 100.0 * system.cpus().len() as f32;
            self.measured = Instant::now();
            self.adjust(under_way, busy_cores / self.cores as f32);
        }
        self.room
    }

    fn adjust(&mut self, under_way: usize, busy: f32) {
        if busy < BUSY.0 {
            self.room = (under_way + self.cores).clamp(self.least, self.most);
        } else if busy > BUSY.1 {
            self.room = self.room.saturating_sub(self.cores.div_ceil(2)).max(self.least);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn room_grows_only_while_it_is_used_and_cores_are_idle() {
        let mut pace = Pace { cores: 2, ..Pace::new(8, 12) };
        let steps =
            [(3, 0.1), (8, 0.5), (10, 0.95), (10, 0.5), (12, 0.1), (12, 1.0), (11, 3.0), (2, 0.0), (8, 1.0)];
        let rooms = steps.map(|(under_way, busy)| {
            pace.adjust(under_way, busy);
            pace.room
        });
        assert_eq!(rooms, [8, 10, 10, 12, 12, 11, 10, 8, 8]);
    }
}
