package dev.hawser.internal.tls;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** A PEM file as it was when it was read. An error names the option and the file, and shows none of its contents. */
record Pem(String option, String file, String text) {
    private static final int MAX_BYTES = 4 << 20;
    private static final Pattern BLOCK =
            Pattern.compile("-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \\1-----", Pattern.DOTALL);
    private static final int SEQUENCE = 0x30;
    private static final int OCTET_STRING = 0x04;

    static Pem read(String option, String file) throws IOException {
        if (file.isEmpty()) {
            return new Pem(option, file, "");
        }
        try (InputStream in = Files.newInputStream(Path.of(file))) {
            return new Pem(option, file, new String(in.readNBytes(MAX_BYTES), StandardCharsets.ISO_8859_1));
        } catch (IOException | InvalidPathException e) {
            throw new IOException("cannot read the " + option + " " + file + ": " + e, e);
        }
    }

    /** A file that cannot be read counts as empty. */
    Pem readAgain() {
        try {
            return read(option, file);
        } catch (IOException _) {
            return new Pem(option, file, "");
        }
    }

    List<X509Certificate> certificates() throws IOException {
        List<X509Certificate> certificates = new ArrayList<>();
        try {
            for (MatchResult block : blocks("CERTIFICATE")) {
                certificates.add((X509Certificate) CertificateFactory.getInstance("X.509")
                        .generateCertificate(new ByteArrayInputStream(bytesOf(block))));
            }
        } catch (CertificateException e) {
            throw fault("has a damaged certificate: " + e.getMessage());
        }
        if (certificates.isEmpty()) {
            throw lacks("certificate");
        }
        return certificates;
    }

    /** Returns the private key, having checked that it belongs to the certificate. */
    PrivateKey key(X509Certificate certificate) throws IOException {
        List<MatchResult> blocks = blocks(".*PRIVATE KEY");
        if (blocks.isEmpty()) {
            throw lacks("private key");
        }
        MatchResult block = blocks.getFirst();
        if (block.group().contains("ENCRYPTED")) {
            throw fault("has a key under a password; remove that with: openssl pkey -in " + file + " -out plain.pem");
        } else if (!block.group(1).matches("(RSA |EC )?PRIVATE KEY")) {
            throw fault("has a key of the kind " + block.group(1) + ", and not PKCS #8, PKCS #1 or SEC 1");
        }
        PublicKey wanted = certificate.getPublicKey();
        byte[] encoded = block.group(1).equals("PRIVATE KEY") ? bytesOf(block) : asPkcs8(bytesOf(block), wanted);
        try {
            PrivateKey key =
                    KeyFactory.getInstance(wanted.getAlgorithm()).generatePrivate(new PKCS8EncodedKeySpec(encoded));
            if (arePair(key, wanted)) {
                return key;
            }
        } catch (GeneralSecurityException _) {
            // A key of another algorithm.
        }
        throw fault("has a key that does not match the " + wanted.getAlgorithm() + " certificate of "
                + certificate.getSubjectX500Principal() + ", which must be the first in its file");
    }

    @Override
    public String toString() {
        return "the " + option + " " + file;
    }

    private List<MatchResult> blocks(String label) {
        return BLOCK.matcher(text)
                .results()
                .filter(block -> block.group(1).matches(label))
                .toList();
    }

    private byte[] bytesOf(MatchResult block) throws IOException {
        try {
            return Base64.getDecoder().decode(block.group(2).replaceAll("\\s", ""));
        } catch (IllegalArgumentException _) {
            throw fault("has a damaged " + block.group(1));
        }
    }

    private IOException lacks(String what) {
        List<String> found =
                blocks(".*").stream().map(block -> block.group(1)).distinct().toList();
        return fault(
                text.isEmpty()
                        ? "is empty, or has gone"
                        : found.isEmpty()
                                ? "is not PEM: it has no block from -----BEGIN to -----END; convert DER or PKCS #12 with openssl, or use tls-context"
                                : "has no " + what + ", only " + String.join(" and ", found));
    }

    private IOException fault(String what) {
        return new IOException(this + " " + what);
    }

    private static boolean arePair(PrivateKey key, PublicKey publicKey) throws GeneralSecurityException {
        String algorithm = switch (publicKey.getAlgorithm()) {
            case "RSA", "RSASSA-PSS" -> "SHA256withRSA";
            case "EC" -> "SHA256withECDSA";
            default -> publicKey.getAlgorithm();
        };
        Signature signature = Signature.getInstance(algorithm);
        signature.initSign(key);
        byte[] signed = signature.sign();
        signature.initVerify(publicKey);
        return signature.verify(signed);
    }

    /** The JDK reads only PKCS #8, which is a version, the public key's own algorithm identifier, and the older form. */
    private static byte[] asPkcs8(byte[] traditional, PublicKey publicKey) {
        byte[] info = publicKey.getEncoded();
        int start = info[1] < 0 ? 2 + (info[1] & 0x7f) : 2;
        ByteArrayOutputStream fields = new ByteArrayOutputStream();
        fields.writeBytes(new byte[] {0x02, 1, 0});
        fields.writeBytes(Arrays.copyOfRange(info, start, start + 2 + (info[start + 1] & 0x7f)));
        fields.writeBytes(der(OCTET_STRING, traditional));
        return der(SEQUENCE, fields.toByteArray());
    }

    private static byte[] der(int type, byte[] content) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(type);
        if (content.length > 0x7f) {
            out.write(content.length > 0xff ? 0x82 : 0x81);
        }
        if (content.length > 0xff) {
            out.write(content.length >> Byte.SIZE);
        }
        out.write(content.length);
        out.writeBytes(content);
        return out.toByteArray();
    }
}
