package dev.hawser.bench;

import static dev.hawser.bench.Metric.BANDWIDTH;
import static dev.hawser.bench.Metric.COST;
import static dev.hawser.bench.Metric.EACH;
import static dev.hawser.bench.Metric.RATE;
import static dev.hawser.bench.Metric.ROUND_TRIP;

import dev.hawser.bench.Case.Rival;
import java.util.ArrayList;
import java.util.List;

/** Everything that the benchmark compares. */
final class Cases {
    private static final int SMALL = 64;
    private static final int KIB = 1024;
    private static final int MIB = 1024 * KIB;

    private final Resident hawser = new Resident("Hawser", "hawser", Medium.RDMA);
    private final Resident onTcp = new Resident("Hawser on TCP", "hawser", Medium.TCP);
    private final Resident sealed = new Resident("Hawser, encrypted", "hawser-sealed", Medium.RDMA);
    private final Resident sealedOnTcp = new Resident("Hawser on TCP, encrypted", "hawser-sealed", Medium.TCP);
    private final Resident sslHandler = new Resident("Netty SslHandler", "netty-ssl", Medium.TCP);
    private final Resident engine = new Resident("Hawser's engine", "engine", Medium.TCP);
    private final Resident jucx = new Resident("JUCX", "jucx", Medium.RDMA);
    private final Resident briefJucx = new Resident("JUCX", "jucx", Medium.RDMA);
    private final Resident netty = new Resident("Netty epoll", "netty", Medium.TCP);

    private final Resident underNetty = new Resident("Netty on Hawser", "netty-hawser", Medium.RDMA);
    private final Resident underNettyOnTcp = new Resident("Netty on Hawser on TCP", "netty-hawser", Medium.TCP);
    private final Resident grpc = new Resident("gRPC on epoll", "grpc", Medium.TCP);
    private final Resident underGrpc = new Resident("gRPC on Hawser", "grpc-hawser", Medium.RDMA);
    private final Resident underGrpcOnTcp = new Resident("gRPC on Hawser on TCP", "grpc-hawser", Medium.TCP);

    private Cases() {}

    static List<Case> all() {
        return new Cases().list();
    }

    private List<Case> list() {
        return List.of(
                roundTrip("latency", "64 B", SMALL, new Rival(new RcPingPong(SMALL), 1.05)),
                roundTrip("latency-4k", "4 KiB", 4 * KIB),
                roundTrip("latency-64k", "64 KiB", 64 * KIB),
                roundTrip("latency-1m", "1 MiB", MIB),
                new Case(
                        "rate",
                        "64 B messages",
                        hawser.test("stream", SMALL, RATE),
                        new Rival(new Perftest("ib_send_bw", SMALL, RATE), 10),
                        new Rival(new Perftest("ib_send_bw", SMALL, RATE, "--post_list=32"), 0),
                        new Rival(jucx.test("stream", SMALL, RATE), 3)),
                bandwidth("bandwidth-4k", "4 KiB", 4 * KIB, 0),
                bandwidth("bandwidth-64k", "64 KiB", 64 * KIB, 0.95),
                bandwidth("bandwidth-1m", "1 MiB", MIB, 0.98),
                new Case("rendezvous", "1 MiB messages by remote read", hawser.test("rendezvous", MIB, BANDWIDTH)),
                new Case(
                        "read",
                        "1 MiB remote reads",
                        hawser.test("read", MIB, BANDWIDTH),
                        new Rival(new Perftest("ib_read_bw", MIB, BANDWIDTH), 0.95)),
                new Case(
                        "write",
                        "1 MiB remote writes",
                        hawser.test("write", MIB, BANDWIDTH),
                        new Rival(new Perftest("ib_write_bw", MIB, BANDWIDTH), 0.95)),
                new Case(
                        "connect",
                        "Connect, call and close",
                        hawser.test("connect", SMALL, RATE),
                        new Rival(briefJucx.test("connect", SMALL, RATE), 2)),
                call("call", "", hawser),
                call("tcp-call", "TCP: ", onTcp),
                callers("callers", "", hawser, grpc, 0),
                callers("tcp-callers", "TCP: ", onTcp, grpc, 5),
                new Case("call-platform", "64 B call, platform thread", hawser.test("platform", SMALL, ROUND_TRIP)),
                new Case("call-virtual", "64 B call, virtual thread", hawser.test("virtual", SMALL, ROUND_TRIP)),
                new Case("call-tail", "64 B calls at a fixed rate", hawser.test("tail", SMALL, RATE)),
                new Case("beside-bulk", "64 B round trip beside bulk", hawser.test("beside-bulk", SMALL, ROUND_TRIP)),
                new Case("idle", "Wake-ups with an idle connection", hawser.test("idle", 0, RATE)),
                amongIdle(Medium.RDMA),
                new Case("crowd-100", "Opening 100 connections", hawser.test("crowd", 100, EACH)),
                new Case("crowd-1000", "Opening 1,000 connections", hawser.test("crowd", 1000, EACH)),
                new Case(
                        "tcp-latency",
                        "TCP: 64 B round trip",
                        onTcp.test("latency", SMALL, ROUND_TRIP),
                        new Rival(netty.test("latency", SMALL, ROUND_TRIP), 1)),
                new Case(
                        "tcp-rate",
                        "TCP: 64 B messages",
                        onTcp.test("stream", SMALL, RATE),
                        new Rival(netty.test("stream", SMALL, RATE), 1.5)),
                new Case("tcp-streams", "TCP: 64 B on 4 connections", onTcp.test("four-streams", SMALL, RATE)),
                new Case("tcp-crowd-100", "TCP: opening 100", onTcp.test("crowd", 100, EACH)),
                new Case("tcp-crowd-1000", "TCP: opening 1,000", onTcp.test("crowd", 1000, EACH)),
                new Case("tcp-crowd-10000", "TCP: opening 10,000", onTcp.test("crowd", 10_000, EACH)),
                new Case(
                        "netty-latency",
                        "Netty: 64 B round trip",
                        underNetty.test("latency", SMALL, ROUND_TRIP),
                        new Rival(hawser.test("latency", SMALL, ROUND_TRIP), 1.15)),
                new Case(
                        "netty-bandwidth",
                        "Netty: 64 KiB bandwidth",
                        underNetty.test("stream", 64 * KIB, BANDWIDTH),
                        new Rival(hawser.test("stream", 64 * KIB, BANDWIDTH), 0.9)),
                new Case(
                        "netty-tcp-rate",
                        "Netty, TCP: 64 B messages",
                        underNettyOnTcp.test("stream", SMALL, RATE),
                        new Rival(netty.test("stream", SMALL, RATE), 0.9)),
                new Case(
                        "netty-tcp-bandwidth",
                        "Netty, TCP: 64 KiB bandwidth",
                        underNettyOnTcp.test("stream", 64 * KIB, BANDWIDTH),
                        new Rival(netty.test("stream", 64 * KIB, BANDWIDTH), 0.95)),
                grpc("grpc", "", true, underGrpc, grpc, 0),
                grpc("grpc-tcp", "TCP: ", true, underGrpcOnTcp, grpc, 0.95),
                grpc("grpc-tcp-one", "TCP: ", false, underGrpcOnTcp, grpc, 0.95),
                flight("flight-tcp", "TCP: ", Medium.TCP, 0.95),
                encrypted("sealed-latency", "64 B round trip", sealed.test("latency", SMALL, ROUND_TRIP), hawser, 0),
                encrypted("sealed-rate", "64 B messages", sealed.test("stream", SMALL, RATE), hawser, 0),
                encrypted(
                        "sealed-bandwidth", "64 KiB bandwidth", sealed.test("stream", 64 * KIB, BANDWIDTH), hawser, 0),
                encrypted(
                        "tcp-sealed-latency",
                        "TCP, 64 B round trip",
                        sealedOnTcp.test("latency", SMALL, ROUND_TRIP),
                        sslHandler,
                        1),
                encrypted(
                        "tcp-sealed-rate",
                        "TCP, 64 B messages",
                        sealedOnTcp.test("stream", SMALL, RATE),
                        sslHandler,
                        3),
                encrypted(
                        "tcp-sealed-bandwidth",
                        "TCP, 64 KiB bandwidth",
                        sealedOnTcp.test("stream", 64 * KIB, BANDWIDTH),
                        sslHandler,
                        1.2),
                new Case("engine-alone", "Engine: a message alone", engine.test("alone", SMALL, COST)),
                new Case("engine-stream", "Engine: one of a stream", engine.test("stream", SMALL, COST)),
                new Case(
                        "engine-other-thread",
                        "Engine: one of a stream from another thread",
                        engine.test("other-thread", SMALL, COST)),
                new Case("engine-post", "The binding: a post", engine.test("binding-post", 0, COST)),
                new Case("engine-poll", "The binding: an empty poll", engine.test("binding-poll", 0, COST)),
                new Case("engine-foreign-call", "A foreign call", engine.test("foreign-call", 0, COST)));
    }

    private static Case encrypted(String name, String title, Resident.Test test, Resident rival, double target) {
        return new Case(
                name,
                "Encrypted: " + title,
                test,
                new Rival(rival.test(test.test(), test.size(), test.metric()), target));
    }

    static Case grpc(String name, String prefix, boolean many, Resident onHawser, Resident onEpoll, double target) {
        String test = many ? "calls" : "one-call";
        return new Case(
                name,
                prefix + "gRPC, " + (many ? "32 calls" : "1 call") + " at once",
                onHawser.test(test, SMALL, RATE),
                new Rival(onEpoll.test(test, SMALL, RATE), target));
    }

    static Case flight(String name, String prefix, Medium medium, double target) {
        return new Case(
                name,
                prefix + "Flight's DoGet",
                new Resident("Flight on Hawser", "flight-hawser", medium).test("get", MIB, BANDWIDTH),
                new Rival(
                        new Resident("Flight on epoll", "flight", Medium.TCP_SLEEPING).test("get", MIB, BANDWIDTH),
                        target));
    }

    static Case amongIdle(Medium medium) {
        return new Case(
                "among-idle",
                "64 B round trip among 1,000 idle",
                new Resident("Hawser, in the crowd", "hawser", medium).test("among-idle", SMALL, ROUND_TRIP),
                new Rival(new Resident("Hawser, alone", "hawser", medium).test("after-idle", SMALL, ROUND_TRIP), 1.1));
    }

    static Case call(String name, String prefix, Resident hawser) {
        return new Case(
                name,
                prefix + "64 B call from a handler",
                hawser.test("call", SMALL, ROUND_TRIP),
                new Rival(hawser.test("latency", SMALL, ROUND_TRIP), 1.05));
    }

    static Case callers(String name, String prefix, Resident hawser, Resident grpc, double target) {
        return new Case(
                name,
                prefix + "64 B calls, 64 virtual threads",
                hawser.test("callers", SMALL, RATE),
                new Rival(grpc.test("callers", SMALL, RATE), target));
    }

    private Case roundTrip(String name, String label, int size, Rival... others) {
        List<Rival> rivals = new ArrayList<>(List.of(others));
        rivals.add(new Rival(jucx.test("latency", size, ROUND_TRIP), 1));
        return new Case(name, label + " round trip", hawser.test("latency", size, ROUND_TRIP), rivals);
    }

    private Case bandwidth(String name, String label, int size, double target) {
        return new Case(
                name,
                label + " bandwidth",
                hawser.test("stream", size, BANDWIDTH),
                new Rival(new Perftest("ib_send_bw", size, BANDWIDTH), target),
                new Rival(jucx.test("stream", size, BANDWIDTH), 1));
    }
}
