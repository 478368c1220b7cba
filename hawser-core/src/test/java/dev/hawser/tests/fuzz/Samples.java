package dev.hawser.tests.fuzz;

import static dev.hawser.tests.support.HandFrames.data;
import static dev.hawser.tests.support.HandFrames.frame;
import static dev.hawser.tests.support.HandFrames.grant;
import static dev.hawser.tests.support.HandFrames.header;
import static dev.hawser.tests.support.HandFrames.keep;
import static dev.hawser.tests.support.HandFrames.record;
import static dev.hawser.tests.support.HandFrames.unpadded;
import static dev.hawser.tests.support.HandFrames.words;

import dev.hawser.TransportMode;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Endpoint;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceCodec;
import dev.hawser.internal.wire.ServiceRequests;
import dev.hawser.tests.support.HandFrames;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.UUID;

/** Valid frames. This is the only class here that builds control frames, so a new field or type is added here alone. */
final class Samples {
    private Samples() {}

    static Control.Hello hello(TransportMode mode, boolean secret) {
        long features = Control.Hello.FAILOVER | (secret ? Control.Hello.SECRET : 0);
        return new Control.Hello(
                ControlCodec.VERSION,
                ControlCodec.VERSION,
                features,
                mode,
                1 << 20,
                1 << 20,
                4,
                1,
                7,
                new UUID(1, 1),
                0,
                new UUID(0, 0),
                "sample",
                "");
    }

    static Control.Offer offer(int attempt, long token, Endpoint endpoint) {
        return new Control.Offer(0, attempt, token, endpoint);
    }

    static Control.Probe probe(int attempt, long token) {
        return new Control.Probe(0, attempt, token);
    }

    static Control.PathUp pathUp(int attempt) {
        return new Control.PathUp(0, attempt);
    }

    /** Returns one frame of each type, with fields from all over their ranges. */
    static List<Control> controls(Random random, String text) {
        int rail = random.nextInt(256);
        int attempt = random.nextInt();
        List<Control.Receipt> receipts = random.ints(random.nextInt(257))
                .mapToObj(ack -> new Control.Receipt(random.nextInt(256), ack))
                .toList();
        return List.of(
                hello(random, text),
                new Control.Proof(HexFormat.of().toHexDigits(random.nextLong()).repeat(4)),
                new Control.Offer(rail, attempt, random.nextLong(), endpoint(random)),
                new Control.Answer(rail, attempt, random.nextLong(), endpoint(random), Optional.empty()),
                new Control.Answer(rail, attempt, random.nextLong(), endpoint(random), Optional.of(cmAddress(random))),
                new Control.Probe(rail, attempt, random.nextLong()),
                new Control.FullProbe(rail, attempt, 256 << random.nextInt(4)),
                new Control.PathUp(rail, attempt),
                new Control.Ready(),
                new Control.ShmOffer(
                        random.nextBoolean(),
                        random.nextBoolean(),
                        new UUID(random.nextLong(), 1),
                        new UUID(2, random.nextLong())),
                new Control.ShmUp(),
                new Control.ShmDown(text),
                new Control.Park(rail, attempt, text),
                new Control.Wake(rail, attempt),
                new Control.PathDown(rail, attempt, random.nextBoolean(), text),
                new Control.Close(pick(random, Control.Cause.values()), text, receipts));
    }

    /** Returns one message of each type that the service stream has. */
    static List<Service> services(Random random) {
        long key = random.nextLong();

        Endpoint near =
                new Endpoint(false, false, true, 0, 18, 5, Gid.of(InetAddress.ofLiteral("192.0.2.2")), 1024, 4, 16);
        return List.of(
                new Service.Open(offer(0, 0, near)),
                new Service.Bind(key),
                new Service.Drop(),
                new Service.Opened(new Control.Answer(0, 0, key, near, Optional.empty())),
                new Service.Bound(key, random.nextInt(8), random.nextLong(), random.nextLong(), random.nextInt()),
                new Service.Unbound(key),
                new Service.Dropped(random.nextBoolean(), "why"));
    }

    /** Returns a request or a reply of the service stream, with small numbers in its fields. */
    private static byte[] ask(byte type, int size) {
        byte[] bytes = new byte[size];
        bytes[0] = type;
        bytes[size - 4] = 8;
        return bytes;
    }

    /** Returns short runs of frames for a fuzzer to start from. The first holds one whole message. */
    static List<List<byte[]>> conversations() {
        Endpoint endpoint = endpoint(new Random(1));
        byte[] message = data(0, 0, record(Records.MESSAGE, 5));
        int unread = Frames.log(2, false);
        byte[] done =
                ControlCodec.encode(new Control.Close(Control.Cause.DONE, "", List.of(new Control.Receipt(0, 0))));
        List<List<byte[]>> runs = new ArrayList<>(List.of(
                List.of(message),
                List.of(data(2, 0, record(Records.REQUEST, 8)), HandFrames.ask(2, Frames.END, 1, 16, 16), done),
                List.of(data(1, 0, record(Records.REPLY, 0)), grant(0, 16, 4096, 0)),
                List.of(frame(
                        Frames.DATA, Frames.ACKS_MESSAGES | Frames.ACK_NOW, 1, words(0, 16), record(Records.REPLY, 3))),
                List.of(
                        data(0, 24, new byte[8]),
                        data(0, 8, new byte[20]),
                        data(0, 0, header(Records.MESSAGE, 24)),
                        message),
                List.of(
                        data(0, 0, unpadded(new byte[3]), record(Records.MESSAGE, 1)),
                        data(0, 27, unpadded(new byte[9]))),
                List.of(
                        HandFrames.ask(unread, Frames.WHOLE, 1, 0, 8200),
                        data(unread, 0, header(Records.MESSAGE, 8192))),
                List.of(
                        HandFrames.ask(unread, 0, 1, 0, 2048),
                        keep(unread, 2, 1, 0, 1024),
                        data(unread, 0, new byte[64])),
                List.of(grant(0, 0, 0, 1), message, grant(0, 24, 64, 1), grant(0, 32, 0, 2)),
                List.of(
                        frame(Frames.PING, 0, 0, words(1)),
                        frame(Frames.PONG, 0, 0, words(1)),
                        frame(Frames.CREDIT, 0, 0)),
                List.of(ControlCodec.encode(offer(1, 1, endpoint)), ControlCodec.encode(pathUp(1))),
                List.of(ControlCodec.encode(new Control.Answer(0, 1, 1, endpoint, Optional.empty()))),
                List.of(ControlCodec.encode(new Control.PathDown(0, 1, false, "no")), message)));
        List<byte[]> services = services(new Random(3)).stream()
                .map(each -> ServiceCodec.encode(0, each))
                .toList();
        runs.add(onServiceStream(services.subList(0, 3)));
        runs.add(onServiceStream(services.subList(3, services.size())));
        runs.add(onServiceStream(List.of(
                ask(ServiceRequests.READ, ServiceRequests.READ_BYTES),
                ask(ServiceRequests.WRITE, ServiceRequests.WRITE_HEADER + 8),
                ask(ServiceRequests.RENEW, ServiceRequests.RENEW_BYTES))));
        runs.add(onServiceStream(List.of(
                ask(ServiceRequests.REPLY, ServiceRequests.REPLY_HEADER),
                ask(ServiceRequests.REPLY, ServiceRequests.REPLY_HEADER + 8))));
        controls(new Random(2), "text").forEach(control -> runs.add(List.of(ControlCodec.encode(control))));
        return runs;
    }

    /** Returns what begins a socket. */
    static byte[] greeting(TransportMode mode, boolean secret) {
        return join(List.of(ControlCodec.magic(), ControlCodec.encode(hello(mode, secret))));
    }

    static byte[] join(List<byte[]> parts) {
        return HandFrames.join(parts.toArray(byte[][]::new));
    }

    private static Control.Hello hello(Random random, String text) {
        return new Control.Hello(
                ControlCodec.VERSION,
                ControlCodec.VERSION,
                random.nextLong(),
                pick(random, TransportMode.values()),
                random.nextInt(1024, (512 << 20) + 1),
                random.nextInt(1024, (512 << 20) + 1),
                random.nextInt(1, 257),
                random.nextInt(1, ControlCodec.MAX_RAILS + 1),
                random.nextLong(),
                new UUID(random.nextLong(), random.nextLong()),
                random.nextInt(),
                new UUID(random.nextLong(), random.nextLong()),
                text,
                text);
    }

    private static InetSocketAddress cmAddress(Random random) {
        Gid ip = random.nextBoolean()
                ? new Gid(random.nextLong(), random.nextLong())
                : Gid.of(InetAddress.getLoopbackAddress());
        return new InetSocketAddress(ip.toAddress(), random.nextInt(1, 1 << 16));
    }

    private static Endpoint endpoint(Random random) {
        return new Endpoint(
                random.nextBoolean(),
                random.nextBoolean(),
                random.nextBoolean(),
                random.nextInt(1 << 16),
                random.nextInt(1 << 24),
                random.nextInt(1 << 24),
                new Gid(random.nextLong(), random.nextLong()),
                256 << random.nextInt(4),
                random.nextInt(4, 32),
                random.nextInt(256));
    }

    private static List<byte[]> onServiceStream(List<byte[]> messages) {
        List<byte[]> frames = new ArrayList<>();
        long position = 0;
        for (byte[] bytes : messages) {
            frames.add(data(Frames.log(Service.STREAM, false), position, unpadded(bytes)));
            position += Records.HEADER + bytes.length;
        }
        return frames;
    }

    private static <T> T pick(Random random, T[] values) {
        return values[random.nextInt(values.length)];
    }
}
