package dev.hawser.etcd;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a member stores in etcd. An invalid value throws {@link IllegalArgumentException}.
 *
 * <pre>
 * hawser-member 1
 * incarnation 00c0ffee12345678
 * address storage-2:7471
 * </pre>
 */
record MemberValue(long incarnation, List<String> addresses) {
    static final int MAX_BYTES = 8192;

    private static final int MAX_ADDRESSES = 16;
    private static final int MAX_NAME_BYTES = 255;
    private static final String MAGIC = "hawser-member ";
    private static final String VERSION = "1";
    private static final Pattern ADDRESS =
            Pattern.compile("(?:[\\w.-]{1,253}|\\[[\\p{XDigit}:.]{2,45}(?:%[\\w.-]{1,15})?]):([0-9]{1,5})");

    /** Includes U+FFFD, because invalid UTF-8 decodes to it, so two different keys could give the same name. */
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{C}\\p{Zl}\\p{Zp}\\x{FFFD}]");

    MemberValue {
        addresses = List.copyOf(addresses);
        if (addresses.size() > MAX_ADDRESSES) {
            throw new IllegalArgumentException(
                    "a member has at most " + MAX_ADDRESSES + " addresses, not " + addresses.size());
        }
        for (String address : addresses) {
            Matcher parts = ADDRESS.matcher(address);
            int port = parts.matches() ? Integer.parseInt(parts.group(1)) : 0;
            if (port < 1 || port > 65_535) {
                throw new IllegalArgumentException(
                        "'" + printable(address) + "' is not host:port or [IPv6]:port with a port from 1 to 65535");
            }
        }
    }

    static String checkName(String name) {
        if (name.isEmpty()
                || name.getBytes(UTF_8).length > MAX_NAME_BYTES
                || name.contains("/")
                || UNPRINTABLE.matcher(name).find()) {
            throw new IllegalArgumentException(
                    "a member's name must be 1 to " + MAX_NAME_BYTES + " bytes of printable text without a slash");
        }
        return name;
    }

    /** Makes text from etcd safe to log. Every replacement contains a slash, so altered text is never a valid name. */
    static String printable(String text) {
        String start = text.length() > MAX_NAME_BYTES ? text.substring(0, MAX_NAME_BYTES) + "/..." : text;
        return UNPRINTABLE.matcher(start).replaceAll("/?");
    }

    static MemberValue parse(byte[] value) {
        if (value.length > MAX_BYTES) {
            throw new IllegalArgumentException(
                    "its value has " + value.length + " bytes, and the limit is " + MAX_BYTES);
        }
        List<String> lines = new String(value, US_ASCII).lines().toList();
        if (lines.isEmpty() || !lines.getFirst().startsWith(MAGIC)) {
            throw new IllegalArgumentException("its value does not begin with '" + MAGIC + VERSION + "'");
        }
        String version = lines.getFirst().substring(MAGIC.length());
        if (!version.equals(VERSION)) {
            throw new IllegalArgumentException(
                    "its format is version " + printable(version) + ", and this release reads only " + VERSION);
        }
        List<String> incarnations = field(lines, "incarnation ");
        if (incarnations.size() != 1 || !incarnations.getFirst().matches("\\p{XDigit}{16}")) {
            throw new IllegalArgumentException("it needs exactly one incarnation, of 16 hexadecimal digits");
        }
        return new MemberValue(HexFormat.fromHexDigitsToLong(incarnations.getFirst()), field(lines, "address "));
    }

    byte[] toBytes() {
        StringBuilder text = new StringBuilder(MAGIC + VERSION + "\n");
        text.append("incarnation ")
                .append(HexFormat.of().toHexDigits(incarnation))
                .append('\n');
        addresses.forEach(address -> text.append("address ").append(address).append('\n'));
        return text.toString().getBytes(US_ASCII);
    }

    private static List<String> field(List<String> lines, String start) {
        List<String> values = new ArrayList<>();
        for (String line : lines) {
            if (line.startsWith(start)) {
                values.add(line.substring(start.length()));
            }
        }
        return values;
    }
}
