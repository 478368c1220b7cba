package dev.hawser.cli;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.DeviceContext;
import dev.hawser.internal.fabric.DeviceInfo;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.GidEntry;
import dev.hawser.internal.fabric.PortInfo;
import dev.hawser.internal.fabric.Verbs;
import dev.hawser.internal.node.Nodes;
import dev.hawser.internal.text.Units;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Looks at what RDMA needs on this host. */
record HostCheck(Options options, Findings findings) {
    private static final Path KERNEL_DEVICES = Path.of("/sys/class/infiniband_verbs");
    private static final Path DEVICE_FILES = Path.of("/dev/infiniband");

    void run() throws IOException {
        Fabric fabric = Nodes.hostFabric(options);
        Verbs verbs;
        List<String> names;
        try {
            verbs = fabric.verbs();
            names = verbs.deviceNames();
        } catch (FabricException e) {
            String why = String.valueOf(e.getMessage());
            findings.warn("libraries", why, why.contains("libibverbs") ? Remedies.LIBRARY : Remedies.NATIVE);
            return;
        }
        findings.ok("libraries", "libibverbs is loaded");
        if (checkKernelDevices(names) == 0 && names.isEmpty()) {
            findings.warn("devices", "the kernel has no RDMA device", Remedies.NO_DEVICE);
            return;
        }
        names.forEach(name -> checkDevice(verbs, name));
        if (!names.isEmpty()) {
            checkCm(verbs);
        }
        checkMemlock(fabric.memlockLimit());
    }

    /**
     * Checks the kernel's devices, because libibverbs silently omits any that it cannot use. Returns how many the
     * kernel has.
     */
    private int checkKernelDevices(List<String> usable) throws IOException {
        if (!Files.isDirectory(KERNEL_DEVICES)) {
            return 0;
        }
        int count = 0;
        try (DirectoryStream<Path> entries = Files.newDirectoryStream(KERNEL_DEVICES, "uverbs*")) {
            for (Path entry : entries) {
                count++;
                String name = Files.readString(entry.resolve("ibdev")).strip();
                Path file = DEVICE_FILES.resolve(String.valueOf(entry.getFileName()));
                if (!Files.isReadable(file) || !Files.isWritable(file)) {
                    findings.warn(
                            "permissions",
                            name + ": " + file + (Files.exists(file) ? " is not open to this user" : " is missing"),
                            Remedies.DEVICE_FILES);
                } else if (!usable.contains(name)) {
                    findings.warn(
                            "devices",
                            "the kernel has " + name + ", but libibverbs has no provider for it",
                            Remedies.PROVIDER);
                } else {
                    findings.ok("permissions", name + ": " + file + " can be read and written");
                }
            }
        }
        return count;
    }

    private void checkDevice(Verbs verbs, String name) {
        try {
            DeviceContext device = verbs.open(name);
            try {
                for (int port = 1; port <= device.info().ports(); port++) {
                    checkPort(device.info(), device.queryPort(port), device.queryGids(port));
                }
            } finally {
                device.close();
            }
        } catch (FabricException e) {
            findings.warn("devices", name + ": " + e.getMessage(), Remedies.DEVICE_FILES);
        }
    }

    private void checkPort(DeviceInfo device, PortInfo port, List<GidEntry> gids) {
        String name = device.name() + " port " + port.number();
        if (!port.reliable()) {
            findings.warn("ports", name + " " + PortInfo.UNRELIABLE, Remedies.UNRELIABLE);
            return;
        }
        if (!port.active()) {
            findings.warn("ports", name + " is down", Remedies.PORT_DOWN);
            return;
        }
        String link = port.infiniband() ? "InfiniBand, LID " + port.lid() : device.iwarp() ? "iWARP" : "RoCE";
        findings.ok(
                "ports",
                name + " is active: " + link + ", MTU " + port.mtu()
                        + (device.software() ? ", a software device" : ""));
        if (device.iwarp()) {
            return;
        }
        for (GidEntry entry : gids) {
            String type = switch (entry.type()) {
                case INFINIBAND -> "InfiniBand";
                case ROCE_V1 -> "RoCE v1";
                case ROCE_V2 -> "RoCE v2";
            };
            findings.ok("gids", name + " GID " + entry.index() + ": " + entry.gid() + ", " + type);
        }
        if (!port.infiniband()
                && gids.stream().allMatch(entry -> entry.gid().toAddress().isLinkLocalAddress())) {
            findings.warn("gids", name + " has no IP address here", Remedies.NO_ADDRESS);
        }
    }

    private void checkCm(Verbs verbs) {
        try {
            verbs.openCmChannel().close();
            findings.ok("rdma-cm", "librdmacm and rdma_ucm work");
        } catch (FabricException e) {
            findings.warn("rdma-cm", String.valueOf(e.getMessage()), Remedies.CM);
        }
    }

    private void checkMemlock(long limit) {
        long wanted = options.get(Option.PINNED_LIMIT);
        if (limit >= wanted) {
            findings.ok("memlock", limit == Long.MAX_VALUE ? "unlimited" : Units.size(limit));
        } else {
            findings.warn(
                    "memlock",
                    Units.size(limit) + " is less than the pinned-limit of " + Units.size(wanted)
                            + "; beyond it Hawser copies, or falls back to TCP",
                    Remedies.MEMLOCK);
        }
    }
}
