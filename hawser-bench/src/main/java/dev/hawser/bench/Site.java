package dev.hawser.bench;

import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;

/** The two ends that every contender uses. */
record Site(String description, End server, End client, int mtu) {
    /** An address, and the Soft-RoCE device and GID that have it. */
    record End(String address, String device, int gidIndex) {
        static End find(String address, String device) throws IOException {
            String wanted = "0".repeat(20) + "ffff"
                    + HexFormat.of().formatHex(InetAddress.ofLiteral(address).getAddress());
            Path gids = port(device).resolve("gids");
            for (int index = 0; Files.exists(gids.resolve(Integer.toString(index))); index++) {
                if (Files.readString(gids.resolve(Integer.toString(index)))
                        .strip()
                        .replace(":", "")
                        .equals(wanted)) {
                    return new End(address, device, index);
                }
            }
            throw new IOException(device + " has no GID for " + address);
        }

        long counter(String name) throws IOException {
            return Long.parseLong(
                    Files.readString(port(device).resolve("hw_counters").resolve(name))
                            .strip());
        }

        private static Path port(String device) {
            return Path.of("/sys/class/infiniband", device, "ports", "1");
        }
    }

    static Site inGuest() throws IOException {
        if (!"rxe".equals(System.getenv("RDMA_GUEST"))) {
            throw new IOException("this runs in the Soft-RoCE guest: start it with ./bench");
        }
        int cpus = Runtime.getRuntime().availableProcessors();
        return new Site(
                "Soft-RoCE in an emulated guest with " + cpus + (cpus == 1 ? " CPU" : " CPUs"),
                End.find("10.77.0.1", "rxe0"),
                End.find("10.77.0.2", "rxe1"),
                4096);
    }

    /** Returns the fewest packets that can carry these messages, if they may share packets. */
    long packetsFor(long messages, int size) {
        return Math.ceilDiv(messages * size, mtu);
    }
}
