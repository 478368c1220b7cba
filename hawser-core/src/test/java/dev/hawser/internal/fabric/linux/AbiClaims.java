package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.AccessFlags;
import dev.hawser.internal.fabric.CmEvent;
import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.WorkStatus;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.UnaryOperator;

/** Prints all that the binding believes about C, as lines of {@code EXPRESSION<tab>RELATION<tab>VALUE}. */
final class AbiClaims {
    private static final Map<String, String> STATUSES = Map.ofEntries(
            Map.entry("SUCCESS", "IBV_WC_SUCCESS"),
            Map.entry("LOCAL_LENGTH", "IBV_WC_LOC_LEN_ERR"),
            Map.entry("LOCAL_OPERATION", "IBV_WC_LOC_QP_OP_ERR"),
            Map.entry("LOCAL_PROTECTION", "IBV_WC_LOC_PROT_ERR"),
            Map.entry("FLUSHED", "IBV_WC_WR_FLUSH_ERR"),
            Map.entry("WINDOW_BIND", "IBV_WC_MW_BIND_ERR"),
            Map.entry("REMOTE_INVALID_REQUEST", "IBV_WC_REM_INV_REQ_ERR"),
            Map.entry("REMOTE_ACCESS", "IBV_WC_REM_ACCESS_ERR"),
            Map.entry("REMOTE_OPERATION", "IBV_WC_REM_OP_ERR"),
            Map.entry("RETRY_EXCEEDED", "IBV_WC_RETRY_EXC_ERR"),
            Map.entry("RNR_RETRY_EXCEEDED", "IBV_WC_RNR_RETRY_EXC_ERR"));

    private AbiClaims() {}

    /** Runs in a JVM of its own, whose {@code os.arch} picks the architecture as it does in production. */
    public static void main(String[] args) throws ReflectiveOperationException {
        constants(Abi.class, name -> name);
        constants(Errno.class, name -> name);
        constants(AccessFlags.class, name -> "IBV_ACCESS_" + name.replace("WINDOW", "MW"));
        constants(QueuePairHandle.class, name -> "IBV_SEND_" + name.replace("SIGNALLED", "SIGNALED"));
        constants(WorkStatus.class, name -> Objects.requireNonNull(STATUSES.get(name), "no C name for " + name));
        for (CmEvent.Kind kind : CmEvent.Kind.values()) {
            claim(
                    "(int) RDMA_CM_EVENT_" + kind,
                    "==",
                    List.of(CmEvent.Kind.values()).indexOf(kind));
        }
        for (Class<?> struct : Abi.class.getDeclaredClasses()) {
            struct(struct);
        }
        // What the code assumes without a table entry.
        claim("sizeof(void *)", "==", Long.BYTES);
        claim("sizeof(socklen_t)", "==", Integer.BYTES);
        claim("sizeof(errno)", "==", Downcalls.ERRNO_BYTES);
        claim("__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__", "==", 1);
        claim("(long) RLIM_INFINITY", "==", -1);
        claim("(long) SIZE_MAX", "==", Abi.SIZE_MAX);
        claim("(long) __VERBS_ABI_IS_EXTENDED", "==", Abi.__VERBS_ABI_IS_EXTENDED);
        claim("EWOULDBLOCK", "==", Errno.EAGAIN);
    }

    private static void constants(Class<?> holder, UnaryOperator<String> cName) throws IllegalAccessException {
        for (java.lang.reflect.Field constant : holder.getDeclaredFields()) {
            if (!Modifier.isPrivate(constant.getModifiers())) {
                claim("(int) (long) " + cName.apply(constant.getName()), "==", constant.getInt(null));
            }
        }
    }

    private static void struct(Class<?> struct) throws ReflectiveOperationException {
        String type = (String) struct.getDeclaredField("TYPE").get(null);
        for (java.lang.reflect.Field entry : struct.getDeclaredFields()) {
            switch (entry.getName()) {
                case "TYPE" -> {}
                case "SIZE" -> claim("sizeof(" + type + ")", "==", entry.getInt(null));
                case "ROOM" -> claim("sizeof(" + type + ")", "<=", entry.getInt(null));
                default -> {
                    Field field = (Field) entry.get(null);
                    claim("offsetof(" + type + ", " + field.member() + ")", "==", field.offset());
                    claim("sizeof(((" + type + " *) 0)->" + field.member() + ")", "==", width(field));
                }
            }
        }
    }

    private static int width(Field field) {
        return switch (field) {
            case Field.U8 _ -> Byte.BYTES;
            case Field.U16 _ -> Short.BYTES;
            case Field.I32 _ -> Integer.BYTES;
            case Field.I64 _ -> Long.BYTES;
            case Field.Bytes bytes -> bytes.length();
        };
    }

    private static void claim(String expression, String relation, int value) {
        System.out.println(expression + "\t" + relation + "\t" + value);
    }
}
