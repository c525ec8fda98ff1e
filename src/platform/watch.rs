//! Knows which folders have not been written in. The kernel queues an event before the write returns, so unlike a
//! watcher on a thread of its own, this is never behind.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

/// ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS. On others, another machine can write unannounced.
const LOCAL: [u32; 7] = [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0x2fc1_2fc1, 0xf2f5_2010];
/// The descriptor of the event that says that others were lost.
const OVERFLOW: i32 = -1;

pub struct Watch {
    inotify: Option<OwnedFd>,
    /// A quarter of the user's allowance, which their editor needs too.
    most: i32,
    now: u64,
    /// The moment at which each folder's latest event was read.
    touched: HashMap<i32, u64>,
}

impl Default for Watch {
    fn default() -> Self {
        let allowance = std::fs::read_to_string("/proc/sys/fs/inotify/max_user_watches").unwrap_or_default();
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        Self { inotify, most: allowance.trim().parse().unwrap_or(0) / 4, now: 0, touched: HashMap::new() }
    }
}

impl Watch {
    /// The folder's number, if writes to the files in it can be watched.
    pub fn add(&self, folder: &Path) -> Option<i32> {
        rustix::fs::statfs(folder).ok().filter(|found| LOCAL.contains(&(found.f_type as u32)))?;
        let flags = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE | WatchFlags::DONT_FOLLOW;
        let inotify = self.inotify.as_ref()?;
        let number = inotify::add_watch(inotify, folder, flags).ok()?;
        if number > self.most {
            inotify::remove_watch(inotify, number).ok();
            return None;
        }
        Some(number)
    }

    /// Takes in all that has happened, and names this moment.
    pub fn catch_up(&mut self) -> u64 {
        self.now += 1;
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let Some(mut events) = self.inotify.as_ref().map(|it| inotify::Reader::new(it, &mut buffer)) else { return 0 };
        while let Ok(event) = events.next() {
            if event.wd() <= self.most {
                self.touched.insert(event.wd(), self.now);
            }
        }
        self.now
    }

    pub fn is_quiet_since(&self, folder: i32, moment: u64) -> bool {
        [folder, OVERFLOW].iter().all(|number| self.touched.get(number).is_none_or(|then| *then <= moment))
    }
}
