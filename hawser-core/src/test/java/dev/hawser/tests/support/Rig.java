package dev.hawser.tests.support;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.hawser.internal.fabric.Gid;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The machine that the tests run on, as the kernel sees it.
 *
 * <p>A test tagged {@link #RDMA} needs a device: the guest's, or a real one whose IP address is in {@code
 * HAWSER_TEST_ADDRESS}. A test that injects a fault or relies on the guest's set-up is also tagged {@link #GUEST}.
 * The tags after those confine a test to some of the runs; see {@code ./check --help}.
 */
public final class Rig {
    public static final String RDMA = "rdma";
    public static final String GUEST = "guest";

    /** Not on iWARP. */
    public static final String ROCE = "roce";

    /** Only on iWARP. */
    public static final String IWARP = "iwarp";

    /** Only with the direct set-up: it needs that, or would prove nothing new under RDMA-CM. */
    public static final String DIRECT = "direct";

    /** Only where RDMA-CM connects, on either driver. */
    public static final String CM = "cm";

    /** Not under RDMA-CM on Soft-RoCE, whose management queue pair fails for good if it sends while its port is down. */
    public static final String PORT_DOWN = "port-down";

    /** Once on each driver: how queue pairs are connected makes no difference to it. */
    public static final String ANY_SETUP = "any-setup";

    /** Too slow under emulation for every run: only when asked for. */
    public static final String THOROUGH = "thorough";

    /** For a JVM that lives for seconds. Under emulation, compiling costs it more than it gains. */
    public static final String BRIEF_JVM = "-XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=10";

    static final Path DEVICES = Path.of("/sys/class/infiniband");
    static final Duration PATIENCE = Duration.ofMinutes(2);

    static {
        // The JDK keeps a socket for good from its first use of a channel. Open it before any baseline is taken.
        try {
            SocketChannel.open().close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Rig() {}

    public static boolean inGuest() {
        return variable("RDMA_GUEST").isPresent();
    }

    /** Returns {@code rxe} or {@code siw} in the guest, and {@code hardware} elsewhere. */
    public static String driver() {
        return variable("RDMA_GUEST").orElse("hardware");
    }

    /** Returns the value of the option {@code setup} for this run. It is {@code auto} on iWARP, which must pick CM. */
    public static String setup() {
        return variable("HAWSER_TEST_SETUP").orElse("auto");
    }

    /** Returns the IP address of the device to listen on. */
    public static String serverAddress() {
        return inGuest()
                ? "10.77.0.1"
                : variable("HAWSER_TEST_ADDRESS")
                        .orElseThrow(() -> new IllegalStateException(
                                "This test needs an RDMA device: run ./check rdma, or set HAWSER_TEST_ADDRESS"));
    }

    /** Returns the IP address to connect from. In the guest, only traffic from here crosses the wire. */
    public static String clientAddress() {
        return inGuest() ? "10.77.0.2" : variable("HAWSER_TEST_CLIENT_ADDRESS").orElseGet(Rig::serverAddress);
    }

    public static String serverDevice() {
        return inGuest() ? driver() + 0 : deviceOf(serverAddress());
    }

    public static String clientDevice() {
        return inGuest() ? driver() + 1 : deviceOf(clientAddress());
    }

    /** A RoCE device has the address as a GID, and an IPoIB interface's hardware address ends in its port's GUID. */
    private static String deviceOf(String address) {
        InetAddress ip = InetAddress.ofLiteral(address);
        Gid gid = Gid.of(ip);
        String roce = "%016x%016x".formatted(gid.prefix(), gid.id());
        String hardware = shell(
                        "ip -o addr show to %s | awk '{print $2; exit}' | xargs -I{} cat /sys/class/net/{}/address"
                                .formatted(ip.getHostAddress()))
                .replace(":", "");
        for (Path device : list(DEVICES)) {
            for (Path port : list(device.resolve("ports"))) {
                for (Path slot : list(port.resolve("gids"))) {
                    String entry = read(slot).orElse("").replace(":", "");
                    if (entry.equals(roce) || (hardware.length() == 40 && entry.endsWith(hardware.substring(24)))) {
                        return device.getFileName().toString();
                    }
                }
            }
        }
        throw new IllegalStateException("No RDMA device has the address " + address);
    }

    /** Runs a command in bash and returns its output, stripped. Fails unless it exits with 0 within two minutes. */
    public static String shell(String command) {
        return shell(command, PATIENCE);
    }

    public static String shell(String command, Duration limit) {
        return new Shell(command).await(limit);
    }

    /** Returns the class path without the test frameworks, since a JVM opens every jar to look for a logger. */
    public static String childClassPath() {
        return Stream.of(System.getProperty("java.class.path").split(":", -1))
                .filter(entry ->
                        !entry.matches(".*/(junit|jqwik|jazzer|byte-buddy|netty|grpc|guava|bc|micrometer)[^/]*\\.jar"))
                .collect(Collectors.joining(":"));
    }

    /** Waits for a condition, and fails after two minutes. */
    public static void await(String what, BooleanSupplier condition) {
        long start = System.nanoTime();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                throw new AssertionError("Waited " + PATIENCE.toSeconds() + " s for " + what);
            }
            LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
        }
    }

    /** Returns the kernel's counts of pd, cq, qp, mr, cm_id, ctx and so on, summed over all devices. */
    public static Map<String, Long> kernelResources() {
        Map<String, Long> counts = new TreeMap<>();
        String json = new Shell(List.of("rdma", "-j", "res")).await(PATIENCE);
        for (JsonElement element : JsonParser.parseString(json).getAsJsonArray()) {
            JsonObject device = element.getAsJsonObject();
            device.remove("ifindex");
            device.remove("ifname");
            device.asMap().forEach((kind, count) -> counts.merge(kind, count.getAsLong(), Long::sum));
        }
        return counts;
    }

    /** Returns a device's counters by their names in sysfs, such as rxe's {@code sent_pkts}, summed over its ports. */
    public static Map<String, Long> deviceCounters(String device) {
        Map<String, Long> counters = new TreeMap<>();
        // The kernel serves a cached reading for 10 ms.
        LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
        for (Path port : list(DEVICES.resolve(device).resolve("ports"))) {
            for (String folder : List.of("counters", "hw_counters")) {
                for (Path file : list(port.resolve(folder))) {
                    read(file)
                            .filter(text -> text.matches("\\d{1,18}"))
                            .ifPresent(text ->
                                    counters.merge(file.getFileName().toString(), Long.parseLong(text), Long::sum));
                }
            }
        }
        return counters;
    }

    /** Returns the RDMA packets that the two devices have sent. */
    public static long packetsSent() {
        return sumOfCounters("sent_pkts", "port_xmit_packets");
    }

    /** Returns how often a SEND has found no receive posted, as either device saw it. */
    public static long receiverNotReady() {
        return sumOfCounters("rcvd_rnr_err", "send_rnr_err", "out_of_buffer", "rnr_nak_retry_err");
    }

    private static long sumOfCounters(String... names) {
        return Stream.of(serverDevice(), clientDevice())
                .distinct()
                .map(Rig::deviceCounters)
                .flatMap(counters -> Stream.of(names).map(counters::get).filter(Objects::nonNull))
                .reduce(Long::sum)
                .orElseThrow(() -> new IllegalStateException("The device counts none of " + List.of(names)));
    }

    /**
     * Returns this process's sockets, pipes, anonymous descriptors and RDMA devices, such as {@code socket:[1234]}, in
     * order. Plain files are left out, because the JVM opens jars and reads /proc and /sys when it likes.
     */
    public static List<String> descriptors() {
        List<String> targets = new ArrayList<>();
        for (Path link : list(Path.of("/proc/self/fd"))) {
            try {
                String target = Files.readSymbolicLink(link).toString();
                if (!target.startsWith("/") || target.startsWith("/dev/infiniband/") || target.startsWith("/memfd:")) {
                    targets.add(target);
                }
            } catch (NoSuchFileException e) {
                // Closed since the listing, as the listing's own descriptor is.
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
        return targets.stream().sorted().toList();
    }

    /** Returns the lines of this process's memory map that Hawser shares with a peer. */
    public static List<String> sharedMappings() {
        return read(Path.of("/proc/self/maps"))
                .orElseThrow()
                .lines()
                .filter(line -> line.contains("/memfd:hawser"))
                .toList();
    }

    /** Returns the names of this process's threads; see {@link #threads(long)}. */
    public static List<String> threads() {
        return threads(ProcessHandle.current().pid());
    }

    /** Returns the names of a process's threads, the JVM's own included, in order. Linux keeps 15 characters. */
    public static List<String> threads(long pid) {
        return list(process(pid).resolve("task")).stream()
                .flatMap(task -> read(task.resolve("comm")).stream())
                .sorted()
                .toList();
    }

    private static Path process(long pid) {
        Path folder = Path.of("/proc", Long.toString(pid));
        if (!Files.isDirectory(folder)) {
            throw new IllegalStateException("No process has the id " + pid);
        }
        return folder;
    }

    private static Optional<String> variable(String name) {
        return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isBlank());
    }

    /** Entries of /proc and /sys come and go, and some refuse to be read. */
    static Optional<String> read(Path file) {
        try {
            return Optional.of(
                    Files.readString(file, StandardCharsets.ISO_8859_1).strip());
        } catch (IOException e) {
            return Optional.empty();
        }
    }

    static List<Path> list(Path folder) {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.toList();
        } catch (NoSuchFileException e) {
            return List.of();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
