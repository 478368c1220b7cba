package dev.hawser.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.hawser.internal.text.PeerText;
import dev.hawser.internal.wire.Bytes;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.ServiceCodec;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;

class WirePropertiesTest {
    @Property(seed = "1", tries = 1)
    void theSamplesHoldEveryTypeOfControlFrame(@ForAll Random random) {
        assertThat(Samples.controls(random, "").stream().<Class<?>>map(Control::getClass))
                .containsAll(typesOf(Control.class));
    }

    @Property(seed = "1", tries = 300)
    void aControlFrameSurvivesTheWireAtAnyOffsetWithUnknownBytesBehindIt(
            @ForAll Random random,
            @ForAll @StringLength(max = 60) String text,
            @ForAll @IntRange(max = 15) int at,
            @ForAll @Size(max = 40) byte[] extra)
            throws Violation {
        for (Control control : Samples.controls(random, PeerText.printable(text))) {
            byte[] bytes = Samples.join(List.of(new byte[at], ControlCodec.encode(control), extra));
            assertThat(decode(bytes, at, bytes.length - at)).isEqualTo(control);
        }
    }

    @Property(seed = "1", tries = 10)
    void aControlFrameCutShortAnywhereIsAViolation(@ForAll Random random, @ForAll @StringLength(max = 20) String text) {
        for (Control control : Samples.controls(random, text)) {
            byte[] frame = ControlCodec.encode(control);
            IntStream.range(Frames.HEADER, frame.length)
                    .forEach(length ->
                            assertThatThrownBy(() -> decode(frame, 0, length)).isInstanceOf(Violation.class));
        }
    }

    @Property(seed = "1")
    void aFullProbeIsNoShorterThanItsOwnFields(@ForAll @IntRange(max = 18) int claimed) {
        byte[] frame = ControlCodec.encode(new Control.FullProbe(0, 1, 256));
        frame[17] = (byte) claimed;
        frame[18] = 0;
        assertThatThrownBy(() -> decode(frame, 0, frame.length)).hasMessageContaining("full probe's length");
    }

    @Property(seed = "1", tries = 100)
    void anyTextFitsAFrameAndArrivesWithoutControlCharacters(
            @ForAll Random random, @ForAll @StringLength(max = 3000) String text) throws Violation {
        for (Control control : Samples.controls(random, text)) {
            byte[] frame = ControlCodec.encode(control);
            assertThat(frame).hasSizeLessThanOrEqualTo(ControlCodec.MAX_LENGTH);
            assertThat(decode(frame, 0, frame.length).toString())
                    .doesNotContainPattern("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");
        }
    }

    @Property(seed = "1", tries = 30)
    void everyServiceMessageSurvivesTheWireAndOneCutShortIsAViolation(@ForAll Random random) throws Violation {
        List<Service> messages = Samples.services(random);
        assertThat(messages.stream().<Class<?>>map(Service::getClass)).containsAll(typesOf(Service.class));
        for (Service message : messages) {
            byte[] bytes = ServiceCodec.encode(0, message);
            assertThat(ServiceCodec.decode(bytes)).isEqualTo(message);
            IntStream.range(0, bytes.length)
                    .forEach(length -> assertThatThrownBy(() -> ServiceCodec.decode(Arrays.copyOf(bytes, length)))
                            .isInstanceOf(Violation.class));
        }
    }

    @Property(seed = "1")
    void theFieldsOfAFirstWordDoNotOverlap(
            @ForAll @IntRange(max = 255) int type,
            @ForAll @IntRange(max = 255) int flags,
            @ForAll @IntRange(max = 65_535) int log,
            @ForAll @IntRange(min = Frames.HEADER, max = Frames.MAX_LENGTH) int length,
            @ForAll int credits)
            throws Violation {
        long lead = Frames.lead(type, flags, log, length);
        assertThat(List.of(Frames.type(lead), Frames.flags(lead), Frames.log(lead)))
                .containsExactly(type, flags, log);
        assertThat(Frames.length(lead, Frames.MAX_LENGTH)).isEqualTo(length);
        assertThat(Frames.withUpperHalf(lead, credits)).isEqualTo(Frames.lead(type, flags, log, credits));
        assertThat(Frames.log(Frames.streamOf(log), Frames.holdsReplies(log))).isEqualTo(log);
    }

    @Property(seed = "1")
    void aRecordHeaderSurvivesTheWire(
            @ForAll @IntRange(max = 512 << 20) int size,
            @ForAll @IntRange(max = 7) int kind,
            @ForAll @IntRange(max = Records.MAX_CALL) int call) {
        long header = Records.header(size, Records.tag(kind, call));
        assertThat(List.of(
                        Records.size(header), Records.kind(Records.tagOf(header)), Records.call(Records.tagOf(header))))
                .containsExactly(size, kind, call);
        assertThat(Records.lengthOf(header)).isEqualTo(Records.HEADER + Math.ceilDiv(size, 8) * 8);
        assertThat(Records.size(Records.unpaddedHeader(size, Records.PLAIN))).isEqualTo(size);
        assertThat(Records.lengthOf(Records.unpaddedHeader(size, Records.PLAIN)))
                .isEqualTo(Records.HEADER + size);
    }

    private static Control decode(byte[] bytes, int at, int length) throws Violation {
        MemorySegment memory = MemorySegment.ofArray(bytes);
        memory.set(Bytes.INT, at + 4, length);
        return ControlCodec.decode(memory, at, length);
    }

    private static List<Class<?>> typesOf(Class<?> type) {
        return Modifier.isFinal(type.getModifiers())
                ? List.of(type)
                : Arrays.stream(type.getPermittedSubclasses())
                        .flatMap(sub -> typesOf(sub).stream())
                        .toList();
    }
}
