// ASCII only: a payload's length in characters is then its size in bytes.
const list = (words: string) => words.trim().split(/\s+/);

export const eventTypes = list('created paid packed shipped delivered returned refunded cancelled');
export const channels = list('web ios android store phone marketplace');
export const currencies = list('EUR USD GBP JPY BRL INR');
export const firstNames = list(`
  ada amir bruno chen dara elena farah goran hana ivan jonas kofi lena maria noor olga pablo quinn rosa sven
  tariq uma vera wei yuki zoe`);
export const lastNames = list(`
  adams berg costa diaz evans fischer garcia haddad ito jensen kim lopez mensah novak okafor patel rossi silva
  tanaka varga wang young`);
export const mailHosts = list('example.com example.org example.net mail.example');
export const cities = list(`
  Austin Berlin Cairo Delhi Dublin Lagos Lima Lisbon London Lyon Madrid Milan Osaka Oslo Prague Recife Seoul
  Sydney Toronto Warsaw`);
export const materials = list(
  'bamboo canvas ceramic copper cotton glass leather linen oak steel walnut wool',
);
export const products = list(`
  apron backpack basket blanket bottle bowl chair clock desk jacket kettle lamp mirror mug notebook pan pillow
  rug scarf shelf stool tray vase wallet`);
export const noteWords = list(`
  after arrive at back before bell box call customer damaged delivery door floor fragile friday front gate gift
  if invoice is leave missing monday morning neighbour not office on parcel please reception replace ring second
  send the to urgent weekend with wrap`);
