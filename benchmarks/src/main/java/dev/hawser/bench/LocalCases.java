package dev.hawser.bench;

import java.util.List;

/** What {@code --shm} compares, between two processes of one host. */
final class LocalCases {
    private static final int SMALL = 64;
    private static final int KIB = 1024;
    private static final int MIB = 1024 * KIB;

    private final Resident hawser = new Resident("Hawser", "hawser", Medium.LOCAL);
    private final Resident sleeping = new Resident("Hawser, sleeping", "hawser", Medium.LOCAL_SLEEPING);
    private final Resident aeron = new Resident("Aeron IPC", "aeron", Medium.LOCAL);
    private final Resident jucx = new Resident("JUCX", "jucx", Medium.LOCAL);
    private final Resident socket = new Resident("Unix socket", "unix-socket", Medium.LOCAL_SLEEPING);
    private final Resident underNetty = new Resident("Netty on Hawser", "netty-hawser", Medium.LOCAL);
    private final Resident netty = new Resident("Netty epoll, Unix socket", "netty-unix", Medium.LOCAL);

    private final Resident grpc = new Resident("gRPC on epoll", "grpc", Medium.TCP_SLEEPING);

    private final Resident underGrpc = new Resident("gRPC on Hawser", "grpc-hawser", Medium.LOCAL_ADAPTIVE);

    private LocalCases() {}

    static List<Case> all() {
        return new LocalCases().list();
    }

    private List<Case> list() {
        return List.of(
                compare("latency", "64 B round trip", SMALL, Metric.ROUND_TRIP, 1.25),
                compare("latency-4k", "4 KiB round trip", 4 * KIB, Metric.ROUND_TRIP, 0),
                compare("latency-64k", "64 KiB round trip", 64 * KIB, Metric.ROUND_TRIP, 0),
                compare("latency-1m", "1 MiB round trip", MIB, Metric.ROUND_TRIP, 0),
                compare("rate", "64 B messages", SMALL, Metric.RATE, 1),
                compare("bandwidth-4k", "4 KiB bandwidth", 4 * KIB, Metric.BANDWIDTH, 0),
                compare("bandwidth-64k", "64 KiB bandwidth", 64 * KIB, Metric.BANDWIDTH, 1.5),
                compare("bandwidth-1m", "1 MiB bandwidth", MIB, Metric.BANDWIDTH, 1.5),
                new Case(
                        "sleeping",
                        "64 B round trip, sleeping",
                        sleeping.test("latency", SMALL, Metric.ROUND_TRIP),
                        new Case.Rival(socket.test("latency", SMALL, Metric.ROUND_TRIP), 1)),
                Cases.call("call", "", hawser),
                Cases.callers("callers", "", sleeping, grpc, 0),
                Cases.grpc("grpc", "", true, underGrpc, grpc, 1.3),
                Cases.grpc("grpc-one", "", false, underGrpc, grpc, 1.3),
                Cases.flight("flight", "", Medium.LOCAL_SLEEPING, 1.3),
                new Case(
                        "netty-latency",
                        "Netty: 64 B round trip",
                        underNetty.test("latency", SMALL, Metric.ROUND_TRIP),
                        new Case.Rival(netty.test("latency", SMALL, Metric.ROUND_TRIP), 0.5)),
                new Case(
                        "netty-bandwidth",
                        "Netty: 64 KiB bandwidth",
                        underNetty.test("stream", 64 * KIB, Metric.BANDWIDTH),
                        new Case.Rival(netty.test("stream", 64 * KIB, Metric.BANDWIDTH), 2),
                        new Case.Rival(new BareRing("stream", 64 * KIB, Metric.BANDWIDTH), 0)),
                Cases.amongIdle(Medium.LOCAL),
                new Case("crowd-1000", "Opening 1,000 connections", hawser.test("crowd", 1000, Metric.EACH)));
    }

    private Case compare(String name, String title, int size, Metric metric, double targetOverAeron) {
        String test = metric == Metric.ROUND_TRIP ? "latency" : "stream";
        return new Case(
                name,
                title,
                hawser.test(test, size, metric),
                new Case.Rival(aeron.test(test, size, metric), targetOverAeron),
                new Case.Rival(jucx.test(test, size, metric), 1),
                new Case.Rival(new BareRing(test, size, metric), 0));
    }
}
