package dev.hawser.internal.wire;

import dev.hawser.TransportMode;
import dev.hawser.internal.fabric.Gid;
import dev.hawser.internal.text.PeerText;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Turns {@link Control} frames into bytes and back. Bytes after the known fields are ignored, for later versions. */
public final class ControlCodec {
    public static final int VERSION = 2;
    public static final int MAX_LENGTH = 4200;

    /**
     * The length of a control frame's first word and four reserved bytes. They are the same in every protocol version,
     * so that any peer understands a refusal.
     */
    public static final int HEADER = 12;

    public static final int MAGIC_LENGTH = 8;
    public static final int MAX_RAILS = 8;

    /** The range of a peer's window and largest message. Their sum must fit the 32 bits of a receipt. */
    private static final int MIN_LIMIT = 1024;

    private static final int MAX_LIMIT = 512 << 20;
    private static final int MAX_TEXT = 1024;
    private static final byte[] MAGIC = {(byte) 0x89, 'H', 'A', 'W', 'S', 'E', 'R', '\n'};
    private static final List<TransportMode> MODES =
            List.of(TransportMode.AUTO, TransportMode.RDMA, TransportMode.TCP, TransportMode.SHM);

    private static final int HELLO = 16;
    private static final int CLOSE = 17;
    private static final int OFFER = 18;
    private static final int ANSWER = 19;
    private static final int PROBE = 20;
    private static final int PATH_UP = 21;
    private static final int PATH_DOWN = 22;
    private static final int PROOF = 23;
    private static final int FULL_PROBE = 24;
    private static final int READY = 25;
    private static final int SHM_OFFER = 26;
    private static final int SHM_UP = 27;
    private static final int SHM_DOWN = 28;
    private static final int PARK = 29;
    private static final int WAKE = 30;
    private static final int MAC_BYTES = 32;

    /** A flag of CLOSE. */
    private static final int ANSWERED = 1;

    private ControlCodec() {}

    /** Returns the bytes that begin each direction of a TCP socket. */
    public static byte[] magic() {
        return MAGIC.clone();
    }

    /** Checks as much of the magic as has arrived. */
    public static void checkMagic(MemorySegment received, int length) throws Violation {
        if (!startsWithMagic(received, length)) {
            byte[] start = received.asSlice(0, Math.min(length, MAGIC_LENGTH)).toArray(ValueLayout.JAVA_BYTE);
            if (start.length >= 2 && start[0] == 0x16 && start[1] == 0x03) {
                throw new Violation(
                        "it began a TLS handshake, and this end has no certificate; set TLS at both ends or at neither");
            }
            String text = new String(start, StandardCharsets.US_ASCII);
            String shown = text.matches("[ -~]+")
                    ? '"' + text + '"'
                    : "0x" + HexFormat.of().formatHex(start);
            throw new Violation("it does not speak Hawser: its first bytes are " + shown);
        }
    }

    /** Returns whether the bytes received so far match the start of the magic. */
    public static boolean startsWithMagic(MemorySegment received, int length) {
        int count = Math.min(length, MAGIC_LENGTH);
        return MemorySegment.mismatch(received, 0, count, MemorySegment.ofArray(MAGIC), 0, count) < 0;
    }

    public static byte[] encode(Control control) {
        ByteBuffer out =
                ByteBuffer.allocate(MAX_LENGTH).order(ByteOrder.LITTLE_ENDIAN).position(HEADER);
        if (control instanceof Control.AboutPath about) {
            out.put((byte) about.rail()).putInt(about.attempt());
        }
        int type = switch (control) {
            case Control.Hello hello -> {
                out.putShort((short) hello.minVersion())
                        .putShort((short) hello.maxVersion())
                        .putLong(hello.features());
                out.put((byte) MODES.indexOf(hello.mode()))
                        .putInt(hello.maxMessageSize())
                        .putInt(hello.window());
                out.putShort((short) hello.streams()).put((byte) hello.rails()).putLong(hello.incarnation());
                putId(out, hello.nonce());
                putId(out.putInt(hello.resumeAttempt()), hello.resumes());
                putText(out, hello.name());
                putText(out, hello.link());
                yield HELLO;
            }
            case Control.Proof proof -> {
                out.put(HexFormat.of().parseHex(proof.mac()));
                yield PROOF;
            }
            case Control.Offer offer -> {
                putEndpoint(out.putLong(offer.token()), offer.endpoint());
                yield OFFER;
            }
            case Control.Answer answer -> {
                putEndpoint(out.putLong(answer.token()), answer.endpoint());
                putCmAddress(out, answer.cm());
                yield ANSWER;
            }
            case Control.Probe probe -> {
                out.putLong(probe.token());
                yield PROBE;
            }
            case Control.FullProbe probe -> {
                out.putShort((short) probe.length()).position(probe.length());
                yield FULL_PROBE;
            }
            case Control.PathUp _ -> PATH_UP;
            case Control.Park park -> {
                putText(out, park.reason());
                yield PARK;
            }
            case Control.Wake _ -> WAKE;
            case Control.Ready _ -> READY;
            case Control.ShmOffer offer -> {
                out.put((byte) (offer.inFolder() ? 1 : 0)).put((byte) (offer.otherUsers() ? 1 : 0));
                putId(out, offer.serverToken());
                putId(out, offer.clientToken());
                yield SHM_OFFER;
            }
            case Control.ShmUp _ -> SHM_UP;
            case Control.ShmDown down -> {
                putText(out, down.reason());
                yield SHM_DOWN;
            }
            case Control.PathDown down -> {
                putText(out.put((byte) (down.lasting() ? 1 : 0)), down.reason());
                yield PATH_DOWN;
            }
            case Control.Close close -> {
                putText(out.put((byte) close.cause().code), close.reason());
                out.putShort((short) close.receipts().size());
                close.receipts()
                        .forEach(receipt -> out.putShort((short) receipt.log()).putInt(receipt.received()));

                yield CLOSE;
            }
        };
        byte[] frame = Arrays.copyOf(out.array(), out.position());
        Frames.setWord(
                MemorySegment.ofArray(frame),
                0,
                0,
                Frames.lead(
                        type,
                        control instanceof Control.Close close && close.answeredAll() ? ANSWERED : 0,
                        0,
                        frame.length));
        return frame;
    }

    /** Decodes a whole frame of {@code length} bytes. */
    public static Control decode(MemorySegment frame, long at, int length) throws Violation {
        int type = Frames.type(Frames.word(frame, at, 0));
        long lead = Frames.lead(type, 0, 0, length);
        Frames.checkLength(lead, HEADER);
        var _ = Frames.length(lead, MAX_LENGTH);
        byte[] body = frame.asSlice(at + HEADER, length - HEADER).toArray(ValueLayout.JAVA_BYTE);
        ByteBuffer in = ByteBuffer.wrap(body).order(ByteOrder.LITTLE_ENDIAN);
        try {
            return switch (type) {
                case HELLO -> hello(in);
                case OFFER -> new Control.Offer(in.get() & 0xff, in.getInt(), in.getLong(), endpoint(in));
                case ANSWER ->
                    new Control.Answer(in.get() & 0xff, in.getInt(), in.getLong(), endpoint(in), cmAddress(in));
                case PROBE -> new Control.Probe(in.get() & 0xff, in.getInt(), in.getLong());
                case FULL_PROBE ->
                    new Control.FullProbe(
                            in.get() & 0xff,
                            in.getInt(),
                            within("full probe's length", in.getChar(), HEADER + in.position(), length));
                case PATH_UP -> new Control.PathUp(in.get() & 0xff, in.getInt());
                case PATH_DOWN -> new Control.PathDown(in.get() & 0xff, in.getInt(), (in.get() & 1) != 0, text(in));
                case PARK -> new Control.Park(in.get() & 0xff, in.getInt(), text(in));
                case WAKE -> new Control.Wake(in.get() & 0xff, in.getInt());
                case CLOSE -> close(in, (Frames.flags(Frames.word(frame, at, 0)) & ANSWERED) != 0);
                case READY -> new Control.Ready();
                case SHM_OFFER -> new Control.ShmOffer((in.get() & 1) != 0, (in.get() & 1) != 0, id(in), id(in));
                case SHM_UP -> new Control.ShmUp();
                case SHM_DOWN -> new Control.ShmDown(text(in));
                case PROOF -> {
                    byte[] mac = new byte[MAC_BYTES];
                    in.get(mac);
                    yield new Control.Proof(HexFormat.of().formatHex(mac));
                }
                default -> throw new Violation("a frame has the unknown type " + type);
            };
        } catch (BufferUnderflowException _) {
            throw new Violation("a frame of type " + type + " is cut short at " + length + " bytes");
        }
    }

    private static Control.Hello hello(ByteBuffer in) throws Violation {
        int min = in.getChar();
        int max = in.getChar();
        // The version range comes first in every version; what follows it may differ.
        if (min > VERSION || max < VERSION) {
            throw new Violation(
                    "the ends share no protocol version: one speaks " + min + " to " + max + " and the other " + VERSION
                            + "; upgrade the older one (Hawser 1 speaks version 1, and Hawser 2 version 2)");
        }
        return new Control.Hello(
                min,
                max,
                in.getLong(),
                MODES.get(within("transport mode", in.get(), 0, MODES.size() - 1)),
                within("largest message", in.getInt(), MIN_LIMIT, MAX_LIMIT),
                within("window", in.getInt(), MIN_LIMIT, MAX_LIMIT),
                within("number of streams", in.getChar(), 1, 256),
                within("number of rails", in.get(), 1, MAX_RAILS),
                in.getLong(),
                id(in),
                in.getInt(),
                id(in),
                text(in),
                text(in));
    }

    private static Control.Close close(ByteBuffer in, boolean answeredAll) throws Violation {
        int code = in.get();
        Control.Cause cause = Arrays.stream(Control.Cause.values())
                .filter(known -> known.code == code)
                .findFirst()
                .orElse(Control.Cause.ABORTED);
        String reason = text(in);
        List<Control.Receipt> receipts = new ArrayList<>();
        for (int left = in.getChar(); left > 0; left--) {
            receipts.add(new Control.Receipt(in.getChar(), in.getInt()));
        }
        return new Control.Close(cause, reason, receipts, answeredAll);
    }

    private static void putEndpoint(ByteBuffer out, Endpoint endpoint) {
        out.put((byte) ((endpoint.infiniband() ? 1 : 0) | (endpoint.global() ? 2 : 0) | (endpoint.iwarp() ? 4 : 0)));
        out.putShort((short) endpoint.lid()).putInt(endpoint.number()).putInt(endpoint.psn());
        putGid(out, endpoint.gid());
        out.putShort((short) endpoint.mtu()).put((byte) endpoint.receiveDepth()).put((byte) endpoint.reads());
    }

    private static Endpoint endpoint(ByteBuffer in) throws Violation {
        int flags = in.get();
        int lid = in.getChar();
        int number = within("queue pair number", in.getInt(), 0, 0xffffff);
        int psn = within("packet sequence number", in.getInt(), 0, 0xffffff);
        Gid gid = gid(in);
        int mtu = within("MTU", in.getChar(), 256, 4096);
        if (Integer.bitCount(mtu) != 1) {
            throw new Violation("its MTU of " + mtu + " is not a power of two");
        }
        return new Endpoint(
                (flags & 1) != 0,
                (flags & 4) != 0,
                (flags & 2) != 0,
                lid,
                number,
                psn,
                gid,
                mtu,
                within("receive depth", in.get(), 4, 31),
                in.get() & 0xff);
    }

    private static void putCmAddress(ByteBuffer out, Optional<InetSocketAddress> cm) {
        out.putShort(cm.map(InetSocketAddress::getPort).orElse(0).shortValue());
        cm.ifPresent(address -> putGid(out, Gid.of(address.getAddress())));
    }

    private static Optional<InetSocketAddress> cmAddress(ByteBuffer in) {
        int port = in.getChar();
        return port == 0 ? Optional.empty() : Optional.of(new InetSocketAddress(gid(in).toAddress(), port));
    }

    private static void putGid(ByteBuffer out, Gid gid) {
        out.putLong(Long.reverseBytes(gid.prefix())).putLong(Long.reverseBytes(gid.id()));
    }

    private static Gid gid(ByteBuffer in) {
        return new Gid(Long.reverseBytes(in.getLong()), Long.reverseBytes(in.getLong()));
    }

    private static void putId(ByteBuffer out, UUID id) {
        out.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
    }

    private static UUID id(ByteBuffer in) {
        return new UUID(in.getLong(), in.getLong());
    }

    static void putText(ByteBuffer out, String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        int length = Math.min(bytes.length, MAX_TEXT);
        out.putShort((short) length).put(bytes, 0, length);
    }

    static String text(ByteBuffer in) throws Violation {
        byte[] bytes = new byte[within("text length", in.getChar(), 0, MAX_TEXT)];
        in.get(bytes);
        return PeerText.printable(new String(bytes, StandardCharsets.UTF_8));
    }

    static int within(String field, int value, int min, int max) throws Violation {
        if (value < min || value > max) {
            throw new Violation("its " + field + " is " + value + ", outside the limits of " + min + " to " + max);
        }
        return value;
    }
}
