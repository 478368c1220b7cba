package dev.hawser;

import dev.hawser.internal.wire.ControlCodec;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import javax.net.ssl.SSLContext;

/**
 * A setting, with its name, default and valid range. Immutable. An option marked "whole node" cannot be overridden for
 * a listener or a connection. The manual's options page gives the reason for each default.
 *
 * @param <T> the type of its value
 */
public final class Option<T> {
    private static final List<Option<?>> ALL = new ArrayList<>();
    private static final int KIB = 1024;
    private static final int MIB = 1024 * KIB;
    private static final int GIB = 1024 * MIB;

    /** What peers see as {@link Connection#peerName}. Whole node. */
    public static final Option<String> NAME = node("name", Values.text(255), "");

    /** Loop threads, over which connections are spread. Whole node. */
    public static final Option<Integer> LOOPS = node("loops", Values.count(1, 256), 1);

    /**
     * The CPUs that the loops run on, separated by commas. Each loop is bound to one of them, round-robin; empty lets
     * the system choose. Whole node.
     */
    public static final Option<String> LOOP_CPUS = node("loop-cpus", Values.numbers(1023), "");

    /** The first loop's completion vector, and so its interrupt. Each further loop takes the next. Whole node. */
    public static final Option<Integer> COMPLETION_VECTOR = node("completion-vector", Values.count(0, 1023), 0);

    /** Whether the buffer pools are allocated in huge pages, on the device's NUMA node. Whole node. */
    public static final Option<Boolean> HUGE_PAGES = node("huge-pages", Values.flag(), false);

    /** Whether the device may reorder its writes to memory on the PCIe bus, up to each completion. Whole node. */
    public static final Option<Boolean> RELAXED_ORDERING = node("relaxed-ordering", Values.flag(), false);

    /** How loops wait. Whole node. */
    public static final Option<WaitMode> WAIT = node("wait", Values.choice(WaitMode.class), WaitMode.ADAPTIVE);

    /** How long an adaptive loop spins after its last work. Whole node. */
    public static final Option<Duration> SPIN_TIME =
            node("spin-time", Values.time("0s", "1s"), Duration.ofNanos(50_000));

    /**
     * The bound on unread, open and queued messages, on the heap and off it. The default follows the JVM's heap limit.
     * Whole node.
     */
    public static final Option<Long> MEMORY_LIMIT = node(
            "memory-limit",
            Values.longSize(64 * KIB, 1024L * GIB),
            Math.clamp(Runtime.getRuntime().maxMemory() / 4, 64 * KIB, 1024L * GIB));

    /** The budget for pinned memory, queue rings included. The memlock limit lowers it. Whole node. */
    public static final Option<Long> PINNED_LIMIT =
            node("pinned-limit", Values.longSize(512 * KIB, 1024L * GIB), (long) GIB);

    /** Whether the pools use implicit on-demand paging in place of pinning. Whole node. */
    public static final Option<PagingMode> ON_DEMAND_PAGING =
            node("on-demand-paging", Values.choice(PagingMode.class), PagingMode.OFF);

    /** How long pooled memory and open devices are kept unused. Whole node. */
    public static final Option<Duration> IDLE_TRIM =
            node("idle-trim", Values.time("10ms", "1h"), Duration.ofSeconds(1));

    /**
     * Makes a handler's {@link Message} or a {@link SendBuffer} throw when it is used too late, at the cost of
     * allocations and a copy. Whole node.
     */
    public static final Option<Boolean> CHECKED = node("checked", Values.flag(), false);

    /** Whether native code may be called. If not, the node runs on NIO, over TCP. Whole node. */
    public static final Option<Boolean> NATIVE = node("native", Values.flag(), true);

    /** Whether {@code hawser resources} and {@code hawser release} can reach the node. Whole node. */
    public static final Option<Boolean> INSPECT = node("inspect", Values.flag(), true);

    /** Whether the node shows in the {@link ResourcesMXBean}. Whole node. */
    public static final Option<Boolean> JMX = node("jmx", Values.flag(), false);

    /** Which transports may be used. */
    public static final Option<TransportMode> TRANSPORT =
            link("transport", Values.choice(TransportMode.class), TransportMode.AUTO);

    /** Whether memory may be shared with a process of another user. Both ends must allow it. */
    public static final Option<Boolean> SHM_OTHER_USERS = link("shm-other-users", Values.flag(), false);

    /**
     * A folder that both ends can reach, for processes on one host that have no network namespace in common. Each end gives its own path to it. A socket lies there while a connection is set up. Empty uses no file.
     */
    public static final Option<String> SHM_FOLDER = link("shm-folder", Values.text(64), "");

    /** How queue pairs are connected. */
    public static final Option<SetupMode> SETUP = link("setup", Values.choice(SetupMode.class), SetupMode.AUTO);

    /** Whether a connection carries on when a path dies, and restores the path when it can. Both ends must allow it. */
    public static final Option<Boolean> FAILOVER = link("failover", Values.flag(), true);

    /**
     * The secret that both ends must prove they have before any other resource is spent on them, and from which the keys that encrypt their data derive. As text, the path of a file.
     */
    public static final Option<Secret> SECRET = link("secret-file", Values.secretFile(), Secret.NONE);

    /** Whether a secret also encrypts. Turned off at both ends, it only admits peers. With TLS it has no effect. */
    public static final Option<Boolean> SECRET_ENCRYPTS = link("secret-encrypts", Values.flag(), true);

    /** Whether to use TLS. Unless it is set, any other option that names a certificate, a context or a peer turns it on. */
    public static final Option<Boolean> TLS = link("tls", Values.flag(), false);

    /** A PEM file with this end's certificate, followed by its chain. It is read again when it changes. */
    public static final Option<String> TLS_CERT_FILE = link("tls-cert-file", Values.given("the path of a file"), "");

    /** A PEM file with that certificate's private key; empty if the key is in the same file. */
    public static final Option<String> TLS_KEY_FILE = link("tls-key-file", Values.given("the path of a file"), "");

    /** A PEM file with the authorities to trust; empty trusts the JVM's. */
    public static final Option<String> TLS_CA_FILE = link("tls-ca-file", Values.given("the path of a file"), "");

    /** This end's certificate and trust, in place of the files. It cannot be given as text. */
    public static final Option<Optional<SSLContext>> TLS_CONTEXT =
            link("tls-context", Values.inCode("an SSLContext"), Optional.empty());

    /** Whether a listener that has a {@link #TLS_CA_FILE} or a {@link #TLS_CONTEXT} demands a certificate of each client. */
    public static final Option<Boolean> TLS_CLIENT_AUTH = link("tls-client-auth", Values.flag(), true);

    /**
     * Host names, IP addresses or URIs, with commas between them, one of which the peer's certificate must have. A listener then demands a certificate. If it is empty, a server must have the name that was dialled, and a {@link Peer} the remote host of one of its routes.
     */
    public static final Option<String> TLS_PEER_NAME = link("tls-peer-name", Values.given("a list of names"), "");

    /** The local IP address to dial from; empty lets the system choose. */
    public static final Option<String> FROM = link("from", Values.address(), "");

    /**
     * The local IP address that selects the device, port and GID; empty uses that of the TCP socket. A comma-separated
     * list of up to eight addresses gives one rail for each. Each address is paired with the one at the same position in
     * the peer's list.
     */
    public static final Option<String> RDMA_ADDRESS =
            link("rdma-address", Values.addresses(ControlCodec.MAX_RAILS), "");

    /** The RDMA device; empty chooses by address. */
    public static final Option<String> DEVICE = link("device", Values.text(63), "");

    /** The device's port; 0 chooses by address. */
    public static final Option<Integer> DEVICE_PORT = link("device-port", Values.count(0, 255), 0);

    /** The slot in the port's GID table; -1 chooses by address, RoCE v2 first. */
    public static final Option<Integer> GID_INDEX = link("gid-index", Values.count(-1, 255), -1);

    /** InfiniBand's service level, or the VLAN priority on RoCE v1. */
    public static final Option<Integer> SERVICE_LEVEL = link("service-level", Values.count(0, 15), 0);

    /** The traffic class; on RoCE v2, four times the DSCP. */
    public static final Option<Integer> TRAFFIC_CLASS = link("traffic-class", Values.count(0, 255), 0);

    /**
     * The flow label, which switches hash to choose a route; 0 leaves it to the device, and -1 picks a random one for
     * each queue pair.
     */
    public static final Option<Integer> FLOW_LABEL = link("flow-label", Values.count(-1, 0xfffff), 0);

    /** The hop limit. On RoCE v2 the kernel replaces it with the route's time to live. */
    public static final Option<Integer> HOP_LIMIT = link("hop-limit", Values.count(1, 255), 64);

    /** The partition key, whose membership bit is ignored; 0 uses the IPoIB interface's, or else the port's first. */
    public static final Option<Integer> PARTITION_KEY = link("partition-key", Values.count(0, 0xffff), 0);

    /**
     * The largest path MTU. The smallest of both ends' options and active MTUs is used, or less if packets of that size
     * do not reach the peer.
     */
    public static final Option<Integer> MTU = link("mtu", Values.powerOfTwo(256, 4096), 4096);

    /** The device resends after 4.096 µs times two to this power. */
    public static final Option<Integer> ACK_TIMEOUT = link("ack-timeout", Values.count(1, 31), 16);

    /** How often the device resends before the queue pair fails. */
    public static final Option<Integer> RETRY_COUNT = link("retry-count", Values.count(0, 7), 6);

    /** InfiniBand's code for the pause after a receiver-not-ready answer. */
    public static final Option<Integer> RNR_TIMER = link("rnr-timer", Values.count(0, 31), 12);

    /** Receives posted on a busy queue pair, and so the peer's credits. */
    public static final Option<Integer> RECEIVE_DEPTH = link("receive-depth", Values.count(4, 31), 31);

    /** The largest message that this end accepts. */
    public static final Option<Integer> MAX_MESSAGE_SIZE =
            link("max-message-size", Values.size(KIB, 512 * MIB), 64 * MIB);

    /** Unread bytes of a stream at which the peer stops sending. The default is for each rail. */
    public static final Option<Integer> WINDOW = link("window", Values.size(KIB, 512 * MIB), 16 * MIB);

    /** The streams that a connection may use. The smaller of the two ends' values holds. */
    public static final Option<Integer> STREAMS = link("streams", Values.count(1, 256), 16);

    /** Unconfirmed bytes of a stream at which sending waits. The default is for each rail. */
    public static final Option<Integer> SEND_QUEUE = link("send-queue", Values.size(KIB, GIB), 8 * MIB);

    /** How long sending waits for room; 0 waits for as long as the peer is alive. */
    public static final Option<Duration> SEND_TIMEOUT = link("send-timeout", Values.time("0s", "24h"), Duration.ZERO);

    /** The deadline of a whole connect or accept, from name lookup to the agreed transport. */
    public static final Option<Duration> HANDSHAKE_TIMEOUT =
            link("handshake-timeout", Values.time("10ms", "1h"), Duration.ofSeconds(10));

    /**
     * How long a new RDMA path may stay silent while the peer is running. At most half of the handshake's remaining
     * time is used.
     */
    public static final Option<Duration> UPGRADE_TIMEOUT =
            link("upgrade-timeout", Values.time("10ms", "1h"), Duration.ofSeconds(3));

    /** The silence after which a path is probed. At most a third of {@link #PEER_TIMEOUT} is used. */
    public static final Option<Duration> HEARTBEAT =
            link("heartbeat", Values.time("10ms", "1h"), Duration.ofSeconds(5));

    /** How long one path may stay silent while the peer answers on another. */
    public static final Option<Duration> PATH_TIMEOUT =
            link("path-timeout", Values.time("10ms", "1h"), Duration.ofSeconds(2));

    /** The silence on all paths after which the peer is dead. */
    public static final Option<Duration> PEER_TIMEOUT =
            link("peer-timeout", Values.time("30ms", "24h"), Duration.ofSeconds(20));

    /**
     * How long a connection's close waits without progress, and how long a node's or a lease's close waits in total.
     */
    public static final Option<Duration> CLOSE_TIMEOUT =
            link("close-timeout", Values.time("0s", "1h"), Duration.ofSeconds(5));

    /**
     * Handshakes that a listener runs at once. Further clients wait, and a handshake whose client has been silent for 1
     * s is dropped to make room.
     */
    public static final Option<Integer> MAX_HANDSHAKES = link("max-handshakes", Values.count(1, 65_536), 256);

    /** The kernel's queue of clients that a listener has yet to greet. */
    public static final Option<Integer> BACKLOG = link("backlog", Values.count(1, Integer.MAX_VALUE), 4096);

    /** Whether several listeners, of one user, may share a port. The kernel spreads the clients over them. */
    public static final Option<Boolean> REUSE_PORT = link("reuse-port", Values.flag(), false);

    /**
     * Under Netty, when a channel speaks ordinary TCP: {@code never}, {@code when-needed} or {@code always}. With {@code auto}, a server does so when needed and a client never. A node ignores it.
     */
    public static final Option<String> PLAIN_TCP =
            link("plain-tcp", Values.word("auto", "never", "when-needed", "always"), "auto");

    /** Established connections that may wait for {@code accept}. Further ones are refused. */
    public static final Option<Integer> ACCEPT_QUEUE = link("accept-queue", Values.count(1, 65_536), 1024);

    /** The most live connections that one listener may have admitted. Further clients are refused. */
    public static final Option<Integer> MAX_CONNECTIONS = link("max-connections", Values.count(1, 1 << 24), 16_384);

    /** The most live connections that one listener may have admitted from one IP address. */
    public static final Option<Integer> MAX_PER_ADDRESS = link("max-per-address", Values.count(1, 1 << 24), 2048);

    private final String name;
    private final Values.Type<T> type;
    private final T defaultValue;
    private final boolean wholeNode;

    private Option(String name, Values.Type<T> type, T defaultValue, boolean wholeNode) {
        this.name = name;
        this.type = type;
        this.defaultValue = defaultValue;
        this.wholeNode = wholeNode;
    }

    private static <T> Option<T> node(String name, Values.Type<T> type, T defaultValue) {
        return listed(new Option<>(name, type, defaultValue, true));
    }

    private static <T> Option<T> link(String name, Values.Type<T> type, T defaultValue) {
        return listed(new Option<>(name, type, defaultValue, false));
    }

    private static <T> Option<T> listed(Option<T> option) {
        ALL.add(option);
        return option;
    }

    /** Returns every option. */
    public static List<Option<?>> all() {
        return List.copyOf(ALL);
    }

    /** Returns the name used in text, such as {@code peer-timeout}. */
    public String name() {
        return name;
    }

    public T defaultValue() {
        return defaultValue;
    }

    boolean wholeNode() {
        return wholeNode;
    }

    T parse(String text) {
        T value;
        try {
            value = type.parser().apply(text.strip());
        } catch (UncheckedIOException e) {
            throw new IllegalArgumentException(
                    Objects.requireNonNull(e.getCause()).getMessage(), e);
        } catch (IllegalArgumentException | ArithmeticException e) {
            throw invalid(text);
        }
        if (!type.valid().test(value)) {
            throw invalid(text);
        }
        return value;
    }

    T check(T value) {
        if (!type.valid().test(Objects.requireNonNull(value, name))) {
            throw invalid(value);
        }
        return value;
    }

    private IllegalArgumentException invalid(Object value) {
        return new IllegalArgumentException("option " + name + " must be " + type.range() + ", not '" + value + "'");
    }

    @Override
    public String toString() {
        return name;
    }
}
