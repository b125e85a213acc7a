<?xml version='1.0' encoding='UTF-8'?>
<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">
  <header>
    <sent>2026-03-12T10:50:00+01:00</sent>
  </header>
  <itemSet>
    <newsItem guid="urn:newsml:example.org:20260101:260312-935-200003" xml:lang="de" version="1" standard="NewsML-G2" standardversion="2.23" conformance="power">
      <catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>
      <catalogRef href="http://g2.dpa.com/catalog/catalog001.xml"/>
      <itemMeta>
        <itemClass qcode="ninat:picture"/>
        <provider literal="example.org">
          <name>bildtext-Beispieldienst</name>
        </provider>
        <versionCreated>2026-03-12T10:50:00+01:00</versionCreated>
        <pubStatus qcode="stat:usable"/>
      </itemMeta>
      <contentMeta>
        <contentCreated>2026-03-11</contentCreated>
        <located literal="poi" type="cpnat:poi"/>
        <keyword>Kaffee</keyword>
        <keyword>Preise</keyword>
        <subject type="dpatype:category" qcode="dpacat:wi"/>
        <headline>Kaffeepreise</headline>
        <creditline>Rachel Michetti</creditline>
        <description role="drol:caption">Eine Tasse Espresso steht in einem Café auf einem Holztisch.</description>
        <description role="dpadrol:caption-extended">ILLUSTRATION - 11.03.2026, Hessen, Falkenried: Eine Tasse Espresso steht in einem Café auf einem Holztisch. Foto: Rachel Michetti +++ Beispieldienst +++</description>
      </contentMeta>
      <assert literal="poi">
        <POIDetails>
          <address>
            <locality>
              <name>Falkenried</name>
            </locality>
            <area>
              <name>Hessen</name>
            </area>
            <country>
              <name>Deutschland</name>
            </country>
          </address>
        </POIDetails>
      </assert>
      <contentSet>
        <remoteContent contenttype="image/jpeg" href="05-photo-espresso.jpg"/>
      </contentSet>
    </newsItem>
  </itemSet>
</newsMessage>
