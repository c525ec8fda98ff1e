//! How much this machine can give a model.

const GIGABYTE: f32 = (1u64 << 30) as f32;

#[derive(Debug, Clone, Copy)]
pub struct Machine {
    pub memory_gb: f32,
    /// The memory of its graphics cards, or what Apple silicon lends its own.
    pub graphics_gb: f32,
    pub cores: usize,
}

impl Machine {
    pub async fn this() -> Self {
        // SAFETY: `sysconf` only reads a system constant.
        let bytes = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as f32 * libc::sysconf(libc::_SC_PAGESIZE) as f32 };
        let container = std::fs::read_to_string("/sys/fs/cgroup/memory.max").ok();
        let container = container.and_then(|limit| limit.trim().parse().ok()).unwrap_or(f32::MAX);
        let memory_gb = bytes.min(container) / GIGABYTE;

        Self {
            memory_gb,
            graphics_gb: if crate::platform::HAS_UNIFIED_MEMORY { memory_gb * 0.7 } else { nvidia_gb().await },
            cores: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }
}

async fn nvidia_gb() -> f32 {
    let mut query = tokio::process::Command::new("nvidia-smi");
    let Ok(cards) = query.args(["--query-gpu=memory.total", "--format=csv,noheader,nounits"]).output().await else {
        return 0.0;
    };
    String::from_utf8_lossy(&cards.stdout).lines().filter_map(|mib| mib.trim().parse::<f32>().ok()).sum::<f32>()
        / 1024.0
}
