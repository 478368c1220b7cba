package dev.hawser.bench.agent;

import com.sun.management.ThreadMXBean;
import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Secret;
import dev.hawser.WaitMode;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * One end of a contender: {@code LIBRARY ADDRESS [SERVER PORT] [NAME=VALUE]...}, where the last are Hawser's options. It
 * prints one line when it is ready, and one of {@code NAME=NUMBER} pairs for each line of input: {@code TEST SIZE NANOS},
 * or an empty one that only asks what the JVM has done so far.
 */
public final class Agent {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private static final int RUN_NS = 0;
    private static final int TIME_SLICES = 2;

    private Agent() {}

    /** Ends with its input. */
    public static void main(String[] arguments) {
        try {
            work(List.of(arguments));
            Runtime.getRuntime().halt(0);
        } catch (Throwable e) {
            die(e);
        }
    }

    /** No figure may be reported after a failure on any thread. */
    static void die(Throwable cause) {
        cause.printStackTrace();
        Runtime.getRuntime().halt(1);
    }

    private static void work(List<String> arguments) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((_, e) -> die(e));
        List<String> places =
                arguments.stream().filter(word -> !word.contains("=")).toList();
        Options.Builder builder = Options.builder();
        arguments.stream()
                .filter(word -> word.contains("="))
                .forEach(word ->
                        builder.set(word.substring(0, word.indexOf('=')), word.substring(word.indexOf('=') + 1)));
        Options options = builder.build();
        boolean spin = options.get(Option.WAIT) == WaitMode.SPIN;
        Library library = switch (places.getFirst()) {
            case "hawser" -> new HawserLibrary(options);
            case "hawser-sealed" ->
                new HawserLibrary(
                        builder.set(Option.SECRET, Secret.of(new byte[32])).build());
            case "netty-ssl" ->
                new NettyLibrary(
                        NettyTransport.epoll(spin), places.size() == 2 ? NettyTls.server() : NettyTls.client());
            case "engine" -> new EngineLibrary();
            case "simulated" -> new SimulatedLibrary();
            case "jucx" -> new JucxLibrary(spin);
            case "netty" -> new NettyLibrary(NettyTransport.epoll(spin));
            case "aeron" -> new AeronLibrary();
            case "unix-socket" -> new UnixSocketLibrary();
            case "netty-unix" -> new NettyLibrary(NettyTransport.unix(spin));
            case "netty-hawser" -> new NettyLibrary(NettyTransport.hawser(options));
            case "grpc" -> new GrpcLibrary(NettyTransport.epoll(spin));
            case "flight" -> new FlightLibrary(NettyTransport.epoll(spin));
            case "flight-hawser" -> new FlightLibrary(NettyTransport.hawser(options));
            case "grpc-hawser" -> new GrpcLibrary(NettyTransport.hawser(options));
            default -> throw new IllegalArgumentException("there is no library " + places.getFirst());
        };
        InetAddress local = InetAddress.ofLiteral(places.get(1));
        if (places.size() == 2) {
            IO.println("port=" + library.serve(local));
        } else {
            library.dial(
                    local,
                    new InetSocketAddress(InetAddress.ofLiteral(places.get(2)), Integer.parseInt(places.get(3))));
            IO.println("ready=1");
        }
        for (String line; (line = IO.readln()) != null; ) {
            Map<String, Double> figures = line.isEmpty() ? usage() : run(library, line.split(" ", -1));
            IO.println(figures.entrySet().stream().map(Object::toString).collect(Collectors.joining(" ")));
        }
    }

    private static Map<String, Double> run(Library library, String[] words) throws Exception {
        Outcome outcome = library.run(words[0], Integer.parseInt(words[1]), Long.parseLong(words[2]));
        return outcome.with("operations", (double) outcome.operations())
                .with("per_second", outcome.perSecond())
                .extras();
    }

    private static Map<String, Double> usage() throws IOException {
        long loops = 0;
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            loops +=
                    thread.getName().startsWith("hawser-loop") ? THREADS.getThreadAllocatedBytes(thread.threadId()) : 0;
        }
        return Map.of("compile_ns", (double) scheduled("Compiler", RUN_NS), "loop_heap_bytes", (double) loops);
    }

    static long loopWakeUps() throws IOException {
        return scheduled("hawser-loop", TIME_SLICES);
    }

    /**
     * Sums a column of the kernel's statistics over the threads with such a name. The JVM's own count of compile time
     * leaves out a compilation until it has finished, which can take seconds.
     */
    private static long scheduled(String name, int column) throws IOException {
        long sum = 0;
        try (DirectoryStream<Path> threads = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
            for (Path thread : threads) {
                try {
                    if (Files.readString(thread.resolve("comm")).contains(name)) {
                        sum += Long.parseLong(Files.readString(thread.resolve("schedstat"))
                                .strip()
                                .split(" ", -1)[column]);
                    }
                } catch (IOException _) {
                    // The thread has just ended. Those that are asked about never do here.
                }
            }
        }
        return sum;
    }

    static long allocatedByThisThread() {
        return THREADS.getCurrentThreadAllocatedBytes();
    }
}
