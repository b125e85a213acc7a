<?xml version='1.0' encoding='UTF-8'?>
<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">
  <header>
    <sent>2026-03-12T10:15:00+01:00</sent>
  </header>
  <itemSet>
    <newsItem guid="urn:newsml:example.org:20260101:260312-930-100002" xml:lang="de" version="1" standard="NewsML-G2" standardversion="2.23" conformance="power">
      <catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>
      <catalogRef href="http://g2.dpa.com/catalog/catalog001.xml"/>
      <itemMeta>
        <itemClass qcode="ninat:text"/>
        <provider literal="example.org">
          <name>bildtext-Beispieldienst</name>
        </provider>
        <versionCreated>2026-03-12T10:15:00+01:00</versionCreated>
        <pubStatus qcode="stat:usable"/>
        <edNote role="dpaednoterole:dpacontacts" pubconstraint="dpapconstraint:nonpublic">Redaktion: Jo Beispiel, redaktion@example.org</edNote>
        <link rel="irel:seeAlso" residref="urn:newsml:example.org:20260101:260312-935-200002">
          <itemClass qcode="ninat:picture"/>
        </link>
      </itemMeta>
      <contentMeta>
        <keyword>Tiere</keyword>
        <keyword>Tierheim</keyword>
        <subject qcode="medtop:08000000"/>
        <subject type="dpatype:category" qcode="dpacat:vm"/>
        <headline>Tierheim vermittelt so viele Katzen wie nie</headline>
        <dateline>Falkenried (bsp) - </dateline>
        <creditline>Beispieldienst</creditline>
      </contentMeta>
      <contentSet>
        <inlineXML contenttype="application/xhtml+xml">
          <html xmlns="http://www.w3.org/1999/xhtml">
            <head>
              <title>Tierheim vermittelt so viele Katzen wie nie</title>
            </head>
            <body>
              <header>
                <h1>Tierheim vermittelt so viele Katzen wie nie</h1>
              </header>
              <section class="main">
                <p><span class="dateline">Falkenried (bsp) - </span>Das Tierheim Falkenried hat 2025 nach eigenen Angaben mehr als 400 Katzen in ein neues Zuhause vermittelt. Im Jahr davor waren es 310.</p>
                <p>Vereinschef Malte Ohlendorf führt den Erfolg auf längere Öffnungszeiten zurück. «Wer erst nach Feierabend Zeit hat, kann jetzt auch kommen», sagte er.</p>
              </section>
            </body>
          </html>
        </inlineXML>
      </contentSet>
    </newsItem>
  </itemSet>
</newsMessage>
