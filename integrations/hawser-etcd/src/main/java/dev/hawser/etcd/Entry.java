package dev.hawser.etcd;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.KeyValue;

/** The state of one member name in etcd. An entry is small, however large the key and the value were. */
sealed interface Entry {
    String name();

    record Valid(String name, MemberValue memberValue) implements Entry {}

    /** A key that is not a valid member's. The revision distinguishes a new bad value from one already reported. */
    record Invalid(String name, long revision, String reason) implements Entry {}

    record Absent(String name) implements Entry {}

    static Entry of(ByteSequence prefix, KeyValue stored) {
        String name = nameOf(prefix, stored);
        try {
            MemberValue.checkName(name);
            MemberValue memberValue = MemberValue.parse(stored.getValue().getBytes());
            return stored.getLease() == 0
                    ? new Invalid(name, stored.getModRevision(), "it has no etcd lease, so it would never end")
                    : new Valid(name, memberValue);
        } catch (IllegalArgumentException e) {
            return new Invalid(name, stored.getModRevision(), String.valueOf(e.getMessage()));
        }
    }

    static Entry deleted(ByteSequence prefix, KeyValue stored) {
        return new Absent(nameOf(prefix, stored));
    }

    private static String nameOf(ByteSequence prefix, KeyValue stored) {
        return MemberValue.printable(stored.getKey().substring(prefix.size()).toString(UTF_8));
    }
}
