import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Makes an authority in `directory`, and has it sign a certificate for a loopback server and one for a client.
 * `misnamed` is for a server of another name. Each is `{ keyFile, certFile, key, cert }`: the paths, and their PEM text.
 */
export function makeCertificates(directory) {
  const make = (name, extensions, signer) => {
    const [keyFile, certFile] = [join(directory, `${name}.key`), join(directory, `${name}.crt`)];
    const options = [
      ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' '),
      '-subj',
      `/CN=Ringstation test ${name}`,
      '-keyout',
      keyFile,
      '-out',
      certFile,
      ...(signer ? ['-CA', signer.certFile, '-CAkey', signer.keyFile] : []),
      ...extensions.flatMap((extension) => ['-addext', extension]),
    ];
    execFileSync('openssl', options, { stdio: 'pipe' });
    return { keyFile, certFile, key: readFileSync(keyFile, 'utf8'), cert: readFileSync(certFile, 'utf8') };
  };
  const ca = make('ca', ['keyUsage=keyCertSign']);
  const leaf = 'basicConstraints=CA:FALSE';
  return {
    ca,
    server: make('server', [leaf, 'subjectAltName=DNS:localhost,IP:127.0.0.1,IP:::1'], ca),
    misnamed: make('misnamed', [leaf, 'subjectAltName=DNS:elsewhere.invalid'], ca),
    client: make('client', [leaf, 'extendedKeyUsage=clientAuth'], ca),
  };
}
